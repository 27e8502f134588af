"""Packs an entry's arrays, with every bit, for pixels.js to unpack."""

import base64
import json
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from conformance.images import difference
from conformance.images.difference import as_slices, common_parts, difference_levels, tile_grid, value_range

# However well an array compresses, the browser has to hold all of it.
MAX_UNPACKED_BYTES = 128_000_000
WINDOW_SIDE = 256
_CHUNK_BYTES = 1 << 18

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Embedded:
    """`text` is JSON. It holds the columns `xs` and the rows `ys` of every plane."""

    text: str
    xs: range
    ys: range
    is_cropped: bool


class _TooLarge(Exception):
    pass


def is_drawable(array: NDArray[Any]) -> bool:
    return array.size > 0 and array.dtype.kind in "biuf" and array.itemsize <= 8


def in_common(arrays: Arrays) -> tuple[NDArray[Any], NDArray[Any]] | None:
    """The parts that can be compared, if there are two sides that have any."""
    return common_parts(arrays["expected"], arrays["actual"]) if len(arrays) == 2 else None


def as_embedded(array: NDArray[Any]) -> NDArray[Any]:
    """The same values, in a type that every browser has."""
    return array.astype({"bool": "uint8", "float16": "float32"}.get(array.dtype.name, array.dtype.name), copy=False)


def embed(arrays: Arrays, centre: tuple[int, int], room: int) -> Embedded | None:
    """The whole arrays if they leave half the room to later entries, else a window round `centre`, else nothing."""
    _, _, height, width = _extents(arrays)
    attempts = [
        (range(width), range(height), room // 2),
        (_window(centre[0], width), _window(centre[1], height), room),
    ]
    for xs, ys, limit in attempts:
        try:
            return Embedded(_as_json(arrays, xs, ys, limit), xs, ys, (len(xs), len(ys)) != (width, height))
        except _TooLarge:
            continue
    return None


def _extents(arrays: Arrays) -> list[int]:
    """Those of a [slice, c, y, x] that would hold either array."""
    return [max(each) for each in zip(*(as_slices(array).shape for array in arrays.values()), strict=True)]


def _window(centre: int, extent: int) -> range:
    start = max(0, min(centre - WINDOW_SIDE // 2, extent - WINDOW_SIDE))
    return range(start, min(extent, start + WINDOW_SIDE))


def _as_json(arrays: Arrays, xs: range, ys: range, limit: int) -> str:
    parts = {side: as_slices(array)[..., ys.start : ys.stop, xs.start : xs.stop] for side, array in arrays.items()}
    if max(part.nbytes for part in parts.values()) > MAX_UNPACKED_BYTES:
        raise _TooLarge
    is_alike = len(arrays) == 2 and len({(array.shape, array.dtype.name) for array in arrays.values()}) == 1
    bits = {side: _bits(part) for side, part in parts.items()}
    if is_alike:
        # Mostly zeros, so a small change costs little more than one picture.
        bits["actual"] = bits["actual"] ^ bits["expected"]
    packed: dict[str, str] = {}
    for side, values in bits.items():
        packed[side] = _packed(values, limit - sum(map(len, packed.values())))
    slices, _, height, width = _extents(parts)
    outer_shapes = {array.shape[:-3] for array in arrays.values()}
    data = {
        "grid": {"slices": slices, "columns": tile_grid(slices)[1], "height": height, "width": width},
        "origin": [xs.start, ys.start],
        "rank": max(array.ndim for array in arrays.values()),
        "outerExtents": outer_shapes.pop()[::-1] if len(outer_shapes) == 1 else None,
        "images": {
            side: {
                "type": part.dtype.name,
                "shape": part.shape,
                "range": _shown_range(part, parts),
                "data": packed[side],
            }
            for side, part in parts.items()
        },
        "levels": _packed(_levels(parts), limit) if in_common(arrays) else None,
        "isXored": is_alike,
        "palette": [difference.BACKGROUND_GREYS, difference.SMALLEST_COLOUR, difference.LARGEST_COLOUR],
    }
    text = json.dumps(data, allow_nan=False)
    if len(text) > limit:
        raise _TooLarge
    return text


def _levels(parts: Arrays) -> NDArray[np.uint8]:
    """Over the whole sheet. What only one side has is no difference."""
    slices, _, height, width = _extents(parts)
    levels = np.zeros((slices, height, width), np.uint8)
    if (shared := in_common(parts)) and shared[0].size:
        found = difference_levels(*shared)
        levels[:, : found.shape[1], : found.shape[2]] = found
    return levels


def _shown_range(array: NDArray[Any], both: Arrays) -> tuple[float, float]:
    """Black and white. Both sides take the expected range, so that one wild value cannot black out the pictures."""
    if array.dtype.name == "uint8":
        return 0, 255
    ranges = (value_range(each) for each in both.values() if each.dtype.name == array.dtype.name)
    low, high = next(((low, high) for low, high in ranges if low < high), (0, 1))
    # Unsigned data most often fills a whole number of bits, such as 10 of 16.
    return (0, 2.0 ** int(high).bit_length() - 1) if array.dtype.kind == "u" else (low, high)


def _bits(array: NDArray[Any]) -> NDArray[Any]:
    values = as_embedded(array).ravel()
    return values.view(f"u{values.itemsize}").astype(f"<u{values.itemsize}", copy=False)


def _packed(bits: NDArray[Any], limit: int) -> str:
    """All the first bytes, then all the second and so on, each less the one before: smooth pictures deflate well so."""
    steps = np.diff(bits.reshape(-1, 1).view(np.uint8).T.ravel(), prepend=np.zeros(1, np.uint8))
    deflater = zlib.compressobj(strategy=zlib.Z_RLE)
    packed = bytearray()
    for start in range(0, len(steps), _CHUNK_BYTES):
        packed += deflater.compress(steps[start : start + _CHUNK_BYTES].tobytes())
        if len(packed) * 4 // 3 > limit:
            raise _TooLarge
    return base64.b64encode(packed + deflater.flush()).decode()
