"""Between a frame's bytes and its samples. Each way is the exact inverse of the other, or is refused."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from refhalide.operators.arguments import pair
from refhalide.operators.layouts import Layout, Size, layout_of


def unpack(data: bytes, format: str, size: Size) -> NDArray[Any]:
    """The samples of one frame as `[c, y, x]`, with chroma replicated. `size` is the width and the height."""
    layout = layout_of(format)
    width, height = pair("size", size)
    frame = np.frombuffer(data, np.uint8)
    check_length(layout, (width, height), frame.size)
    samples = np.zeros((3, height, width), layout.dtype)
    for channel, stored in enumerate(_stored(layout, samples)):
        for place, spanned, shift in _fields(layout, frame, (width, height), channel):
            word = sum(spanned[..., index].astype(np.uint32) << 8 * index for index in range(spanned.shape[-1]))
            stored[:, place] = np.asarray(word >> shift & 2**layout.bits - 1)[:, : stored[:, place].shape[1]]
    samples = as_held(layout, samples)
    if (stray := np.flatnonzero(_packed(layout, samples) != frame)).size:
        raise ValueError(
            f"Byte {stray[0]:,} has bits set that {format} does not use. Check the format, or clear those bits."
        )
    return samples


def pack(samples: NDArray[Any], format: str) -> bytes:
    """The bytes of a frame, from samples as `unpack` and an exgest give them. Nothing is rounded or averaged."""
    layout = layout_of(format)
    samples = np.asarray(samples)
    check_form(layout, samples)
    check_values(layout, samples)
    return _packed(layout, samples).tobytes()


def check_length(layout: Layout, size: Size, length: int) -> None:
    """Refuses a number of bytes that is not exactly one frame."""
    layout.check_size(size)
    if length != (wanted := layout.frame_bytes(size)):
        several = f" That is {length // wanted} frames: give one." if length and not length % wanted else ""
        raise ValueError(
            f"A {size[0]}x{size[1]} frame of {layout.name} takes {wanted:,} bytes, and there are {length:,}.{several}"
        )


def check_form(layout: Layout, samples: NDArray[Any]) -> None:
    """Refuses an array whose type or shape does not suit the format."""
    if samples.dtype != layout.dtype or samples.ndim != 3 or len(samples) != 3:
        raise ValueError(
            f"A frame of {layout.name} holds {layout.dtype} as (x, y, c) with 3 channels, "
            f"and the data is {samples.dtype} with extents {list(samples.shape[::-1])}."
        )
    layout.check_size((samples.shape[2], samples.shape[1]))


def check_values(layout: Layout, samples: NDArray[Any]) -> None:
    """Refuses samples that packing would change."""
    if (lost := np.flatnonzero(as_held(layout, samples) != samples)).size:
        c, y, x = np.unravel_index(lost[0], samples.shape)
        found = f"({x}, {y}, {c}) is {samples[c, y, x]}"
        if int(samples[c, y, x]) >> layout.bits:
            raise ValueError(f"A frame of {layout.name} holds values up to {2**layout.bits - 1}, and {found}.")
        across, down = layout.cell
        raise ValueError(
            f"A frame of {layout.name} has one U and one V for each {across}x{down} pixels, and {found} "
            f"where the first of its block is {samples[c, y - y % down, x - x % across]}."
        )


def as_held(layout: Layout, samples: NDArray[Any]) -> NDArray[Any]:
    """What an ingest reads of any data: the format's bits, and the first chroma of each cell."""
    held = np.empty_like(samples)
    for channel, stored in enumerate(_stored(layout, samples)):
        across, down = layout.cell_of(channel)
        held[channel] = (stored & 2**layout.bits - 1).repeat(down, 0).repeat(across, 1)
    return held


def _stored(layout: Layout, samples: NDArray[Any]) -> list[NDArray[Any]]:
    """A view of each channel with one sample for each cell."""
    return [samples[c, :: layout.cell_of(c)[1], :: layout.cell_of(c)[0]] for c in range(3)]


def _packed(layout: Layout, samples: NDArray[Any]) -> NDArray[np.uint8]:
    size = samples.shape[2], samples.shape[1]
    frame = np.zeros(layout.frame_bytes(size), np.uint8)
    for channel, stored in enumerate(_stored(layout, samples)):
        for place, spanned, shift in _fields(layout, frame, size, channel):
            word = stored[:, place].astype(np.uint32) << shift
            for index in range(spanned.shape[-1]):
                spanned[:, : word.shape[1], index] |= (word >> 8 * index).astype(np.uint8)
    return frame


def _fields(
    layout: Layout, frame: NDArray[np.uint8], size: Size, channel: int
) -> Iterator[tuple[slice, NDArray[np.uint8], int]]:
    """For each field of a channel: its columns, a view `[y, group, byte]` of its bytes, and its first bit."""
    start = 0
    for plane in layout.planes:
        rows = size[1] // plane.rows_per_row
        end = start + rows * layout.row_bytes(plane, size[0])
        groups = frame[start:end].reshape(rows, -1, plane.group_bytes)
        start = end
        firsts = [first for each, first in plane.fields if each == channel]
        for index, first in enumerate(firsts):
            last = first + layout.bits - 1
            yield slice(index, None, len(firsts)), groups[..., first // 8 : last // 8 + 1], first % 8
