"""How an array lies in memory, which a backend must be handed unchanged."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from refhalide.ir.program import Array


def is_dense(array: Array) -> bool:
    """x innermost, and no padding. Unlike numpy's flags, this minds the stride of an extent of 1: Halide can see it."""
    steps = array.data.itemsize * np.cumprod([1, *array.data.shape[:-1]])
    return all(stride == step for stride, step in zip(array.data.strides, steps, strict=False))


def span(data: NDArray[Any]) -> tuple[int, int]:
    """In bytes, the offset of the first element in the memory that the array spans, and the size of that memory."""
    reaches = [stride * max(0, extent - 1) for stride, extent in zip(data.strides, data.shape, strict=True)]
    return -sum(reach for reach in reaches if reach < 0), sum(map(abs, reaches)) + data.itemsize


def copy_of(array: Array) -> Array:
    """With the same strides, padding included."""
    offset, size = span(array.data)
    data = np.ndarray(array.data.shape, array.data.dtype, np.zeros(size, np.uint8), offset, array.data.strides)
    data[...] = array.data
    return Array(data, array.mins)


def cropped(array: Array, wanted: Array) -> NDArray[Any]:
    """A view of the part that `wanted` covers."""
    sides = zip(wanted.mins, array.mins, wanted.data.shape, strict=True)
    window: Any = (*[slice(low - first, low - first + extent) for low, first, extent in sides], ...)
    return np.asarray(array.data[window])
