"""The values of a buffer, from a file that must suit its declaration."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from conformance.images.chain_ends import check_input_file
from conformance.images.reading import read_image
from conformance.spec.shapes import show_size
from refhalide.ir.expr import ImageSymbol
from refhalide.ir.program import Program
from refhalide.ir.types import BF16
from refhalide.support.errors import UsageError


def values_in_file(program: Program, symbol: ImageSymbol, path: Path) -> NDArray[Any]:
    """With x first."""
    array = read_image(path)
    if path.suffix.lower() in (".tmp", ".mat"):
        array = _with_rank(array, symbol.dimensions)
    check_input_file(program, symbol, path, array)
    # A bfloat16 is the high half of a float32, and is written as one.
    if symbol.type is BF16 and (array.dtype != np.float32 or (array.view(np.uint32) & 0xFFFF).any()):
        raise UsageError(
            f"The {symbol.role} {symbol.name} is bfloat16, and {path} holds other values. Values are never converted: "
            "give a file of float32 in which the low 16 bits of every value are zero.",
            symbol.source,
        )
    if array.dtype != symbol.type.dtype:
        raise UsageError(
            f"The {symbol.role} {symbol.name} is {symbol.type}, and {path} holds {array.dtype}. Values are never "
            f"converted: give a file of {symbol.type} (.npy holds any type), or change the ImageParam's type and cast.",
            symbol.source,
        )
    if array.ndim != symbol.dimensions:
        fix = {(2, 3): "Give a grey image", (3, 2): "Give a colour image"}.get((symbol.dimensions, array.ndim))
        if (symbol.dimensions, array.ndim) == (2, 3) and len(array) == 2:
            fix = "Give a grey image without alpha or transparency"
        raise UsageError(
            f"The {symbol.role} {symbol.name} has {symbol.dimensions} dimensions, and {path} has {array.ndim} "
            f"({show_size(array.shape[::-1])}). {fix or 'Give another file'}, or change the ImageParam.",
            symbol.source,
        )
    return array.T


def _with_rank(array: NDArray[Any], rank: int) -> NDArray[Any]:
    """For a format that pads an array's shape with extents of 1."""
    while array.ndim > rank and len(array) == 1:
        array = array[0]
    return array.reshape((1,) * (rank - array.ndim) + array.shape)
