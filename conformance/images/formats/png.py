"""PNG, through libpng. Pillow would drop the low byte of 16-bit colour.

libpng's binding returns only pixels, so the size, the orientation and any animation are looked up in the chunks.
"""

import logging
import struct
import zlib
from collections import defaultdict
from pathlib import Path
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from conformance.images.decoder_logs import captured_logs
from conformance.images.pixels import (
    PNG_MAX_SIDE,
    Damaged,
    Refused,
    SizeCheck,
    exif_orientation,
    interleaved,
    planar,
    through_palette,
    upright,
)

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_INDEXED_COLOUR = 3
_IDENTITY_PALETTE = np.arange(256, dtype=np.uint8).repeat(3).tobytes()


def read(path: Path, check_size: SizeCheck) -> NDArray[Any]:
    with path.open("rb") as file:
        file.seek(len(_SIGNATURE))
        name, header = _read_chunk(file)
        if name != b"IHDR":
            raise Damaged("it does not start with a header")
        width, height, depth, colour_type = struct.unpack(">IIBB3x", header)
        check_size((width, height))
        if max(width, height) > PNG_MAX_SIDE:
            raise Refused(f"at {width}x{height} it is past the limit of {PNG_MAX_SIDE:,} pixels a side. Crop it")
        chunks = defaultdict[bytes, list[bytes]](list)
        while name != b"IEND":
            name, data = _read_chunk(file)
            chunks[name].append(data)
    if b"fdAT" in chunks:
        raise Refused("it is an animation. Save the frame that you want as a file of its own")
    palette, transparency, exif = (b"".join(chunks[name][-1:]) for name in (b"PLTE", b"tRNS", b"eXIf"))
    if colour_type == _INDEXED_COLOUR:
        # libpng would paint an index past the palette black, so it is asked for the indices.
        pixels = _decode(header, _IDENTITY_PALETTE, transparency[: 2**depth], chunks[b"IDAT"])
        pixels[..., :3] = through_palette(pixels[..., 0], np.frombuffer(palette, np.uint8).reshape(-1, 3))
    else:
        pixels = _decode(header, b"", transparency, chunks[b"IDAT"])
    return planar(upright(pixels, exif_orientation(exif)))


def _read_chunk(file: BinaryIO) -> tuple[bytes, bytes]:
    start = file.read(8)
    name = start[4:]
    data = file.read(int.from_bytes(start[:4]))
    if start + data + file.read(4) != _chunk(name, data):
        raise Damaged("a chunk is incomplete, or fails its checksum")
    return name, data


def _chunk(name: bytes, data: bytes) -> bytes:
    return len(data).to_bytes(4) + name + data + zlib.crc32(name + data).to_bytes(4)


def _decode(header: bytes, palette: bytes, transparency: bytes, samples: list[bytes]) -> NDArray[Any]:
    """libpng gets only these chunks, in order. It would refuse an unknown one, and ignore one that is out of place."""
    chunks = [(b"IHDR", header), (b"PLTE", palette), (b"tRNS", transparency), *((b"IDAT", each) for each in samples)]
    stream = _SIGNATURE + b"".join(_chunk(name, data) for name, data in chunks if data) + _chunk(b"IEND", b"")
    with captured_logs("imagecodecs", logging.WARNING) as warnings:
        pixels: NDArray[Any] = imagecodecs.png_decode(stream)
    # More rows than the header declares are only a warning to libpng.
    for warning in warnings:
        if "IDAT" in warning:
            raise Damaged(warning)
    return pixels


def write(file: BinaryIO, array: NDArray[Any]) -> None:
    file.write(imagecodecs.png_encode(interleaved(array)))
