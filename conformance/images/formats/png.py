"""PNG. pypng checks the chunks and libpng decodes them: Pillow drops the low byte of 16-bit colour, and invents the
rows that are missing from data that ends early."""

import io
import logging
import struct
from pathlib import Path
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
import png
from numpy.typing import NDArray

from conformance.images.complaints import complaints_of
from conformance.images.pixels import (
    PNG_MAX_SIDE,
    Damaged,
    Refused,
    SizeCheck,
    exif_orientation,
    interleaved,
    low_depth_step,
    planar,
    through_palette,
    upright,
)

_GREY, _RGB, _PALETTE = 0, 2, 3


def read(path: Path, check_size: SizeCheck) -> NDArray[Any]:
    with path.open("rb") as file:
        reader = png.Reader(file=file)
        name, header = reader.chunk()
        if name != b"IHDR":
            raise Damaged("it does not start with a header")
        width, height, depth, colour = struct.unpack(">IIBB3x", header)
        check_size((width, height))
        if max(width, height) > PNG_MAX_SIDE:
            raise Refused(f"at {width}x{height} it is past the limit of {PNG_MAX_SIDE:,} pixels a side. Crop it")
        chunks = list(reader.chunks())
    named = dict(chunks)
    if b"fdAT" in named:
        raise Refused("it is an animation. Save the frame that you want as a file of its own")
    if colour == _PALETTE:
        # Decoded as grey to get the indices, since libpng paints one that is past the palette black.
        indices = _decode(header[:9] + bytes([_GREY]) + header[10:], chunks) // low_depth_step(depth)
        pixels = through_palette(indices, _palette(named))
    else:
        pixels = np.atleast_3d(_decode(header, chunks))
        if b"tRNS" in named and colour in (_GREY, _RGB):
            clear = np.array(struct.unpack(f">{pixels.shape[2]}H", named[b"tRNS"])) & (2**depth - 1)
            opaque = (pixels != clear * low_depth_step(depth)).any(axis=2)
            pixels = np.dstack([pixels, opaque.astype(pixels.dtype) * np.iinfo(pixels.dtype).max])
    return planar(upright(pixels, exif_orientation(named.get(b"eXIf"))))


def _decode(header: bytes, chunks: list[tuple[bytes, bytes]]) -> NDArray[Any]:
    """libpng sees the samples alone, so that nothing else in the file changes them. It spreads low depths."""
    bare = io.BytesIO()
    png.write_chunks(bare, [(b"IHDR", header), *(chunk for chunk in chunks if chunk[0] == b"IDAT"), (b"IEND", b"")])
    with complaints_of("imagecodecs", logging.WARNING) as complaints:
        samples: NDArray[Any] = imagecodecs.png_decode(bare.getvalue())
    for complaint in complaints:
        if "IDAT" in complaint:
            raise Damaged(complaint)
    return samples


def _palette(named: dict[bytes, bytes]) -> NDArray[Any]:
    colours = np.frombuffer(named.get(b"PLTE", b""), np.uint8).reshape(-1, 3)
    if not named.get(b"tRNS"):
        return colours
    return np.column_stack([colours, np.frombuffer(named[b"tRNS"].ljust(len(colours), b"\xff"), np.uint8)])


def write(file: BinaryIO, array: NDArray[Any]) -> None:
    file.write(imagecodecs.png_encode(interleaved(array)))
