"""One numeric matrix in a level 5 MAT-file, as Halide's `save_image` and `debug_to_file` write it.

Its first dimension is x, as it is for Halide. MATLAB's own pictures have y first, and so arrive transposed.
"""

import math
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from conformance.images.pixels import Damaged, Refused, SizeCheck

_HEADER_BYTES = 128
_MATRIX, _COMPRESSED = 14, 15
_IS_COMPLEX, _IS_LOGICAL = 0x800, 0x200
# How values are stored, and the class of the array, which may be wider.
_STORED = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}
_CLASSES = {6: "f8", 7: "f4", 8: "i1", 9: "u1", 10: "i2", 11: "u2", 12: "i4", 13: "u4", 14: "i8", 15: "u8"}
# Enough of a matrix to hold its flags and its extents.
_START_BYTES = 512


def read(path: Path, check_size: SizeCheck) -> NDArray[Any]:
    with path.open("rb") as file:
        order = "<" if file.read(_HEADER_BYTES)[-2:] == b"IM" else ">"
        kind, size = struct.unpack(f"{order}2I", file.read(8))
        start = file.read(_START_BYTES)
        if kind not in (_MATRIX, _COMPRESSED):
            raise Damaged("it does not begin with a matrix")
        head = zlib.decompressobj().decompress(start, _START_BYTES)[8:] if kind == _COMPRESSED else start
        flags, extents = _declared(head, order)
        check_size(extents)
        body = start + file.read()
    if kind == _COMPRESSED:
        inflater = zlib.decompressobj()
        body = inflater.decompress(body, 8 * math.prod(extents) + 2 * _START_BYTES)[8:]
        rest = len(inflater.unused_data)
    else:
        rest = len(body) - size
    # Halide's count of the bytes leaves out some of its own fields.
    if rest >= 40:
        raise Refused("it holds several variables. Save the one that you want as a file of its own")
    _, _, _, (stored, values) = (element for _, element in zip(range(4), _elements(body, order), strict=False))
    array = np.frombuffer(values, order + _STORED[stored]).reshape(extents[::-1])
    return array.astype(bool if flags & _IS_LOGICAL else _CLASSES[flags & 0xFF])


def _declared(head: bytes, order: str) -> tuple[int, list[int]]:
    elements = _elements(head, order)
    flags = int(np.frombuffer(next(elements)[1], f"{order}u4")[0])
    if flags & 0xFF not in _CLASSES or flags & _IS_COMPLEX:
        raise Refused("it holds something other than a matrix of real numbers")
    return flags, np.frombuffer(next(elements)[1], f"{order}i4").tolist()


def _elements(data: bytes, order: str) -> Iterator[tuple[int, bytes]]:
    """Each has a type and a size, and is padded to 8 bytes. One of at most 4 bytes may share a word with its size."""
    at = 0
    while True:
        kind, size = struct.unpack_from(f"{order}2I", data, at)
        if kind >> 16:
            yield kind & 0xFFFF, data[at + 4 : at + 4 + (kind >> 16)]
            at += 8
        else:
            yield kind, data[at + 8 : at + 8 + size]
            at += 8 + size + -size % 8


def write(file: BinaryIO, array: NDArray[Any]) -> None:
    def element(kind: int, content: bytes) -> bytes:
        return struct.pack("<2I", kind, len(content)) + content + bytes(-len(content) % 8)

    code = array.dtype.str[1:]
    class_, stored = ({each: key for key, each in table.items()}[code] for table in (_CLASSES, _STORED))
    extents = (*array.shape[::-1], 1, 1)[: max(2, array.ndim)]
    matrix = [
        element(6, struct.pack("<2I", class_, 0)),
        element(5, struct.pack(f"<{len(extents)}i", *extents)),
        element(1, b"image"),
        element(stored, array.astype(f"<{code}").tobytes()),
    ]
    file.write(b"MATLAB 5.0 MAT-file, written by refhalide".ljust(_HEADER_BYTES - 4) + b"\x00\x01IM")
    file.write(element(_MATRIX, b"".join(matrix)))
