"""The .tmp of Halide's `save_image` and `debug_to_file`: four extents and a type, and then the values, x fastest."""

import math
import struct
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from conformance.images.pixels import Damaged, SizeCheck

_HEADER = struct.Struct("<5i")
_TYPES = ("float32", "float64", "uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64")


def read(path: Path, check_size: SizeCheck) -> NDArray[Any]:
    """The file always has four dimensions. Those of extent 1 at the end are dropped, down to two."""
    with path.open("rb") as file:
        *extents, code = _HEADER.unpack(file.read(_HEADER.size))
        if min(extents) < 1 or not 0 <= code < len(_TYPES):
            raise Damaged("the header does not give four extents and a type")
        check_size(extents)
        dtype = np.dtype(_TYPES[code]).newbyteorder("<")
        promised, present = math.prod(extents) * dtype.itemsize, path.stat().st_size - _HEADER.size
        if promised != present:
            raise Damaged(f"the header promises {promised:,} bytes of values, and there are {present:,}")
        while len(extents) > 2 and extents[-1] == 1:
            extents.pop()
        return np.frombuffer(file.read(), dtype).reshape(extents[::-1])


def write(file: BinaryIO, array: NDArray[Any]) -> None:
    file.write(_HEADER.pack(*(*array.shape[::-1], 1, 1, 1, 1)[:4], _TYPES.index(array.dtype.name)))
    file.write(array.astype(array.dtype.newbyteorder("<")).tobytes())
