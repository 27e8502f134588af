"""Calling an extern stage or function in a shared library, as Halide's code would. Each becomes a model."""

import ctypes
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from refhalide import Expr, Func, Type
from refhalide.interop.hlpipe.externs import Extern
from refhalide.lang.expressions.types import scalar_of

# A min and an extent for each dimension, x first.
Region = Sequence[tuple[int, int]]


class _Buffer(ctypes.Structure):
    """A halide_buffer_t. One with no array asks for bounds, or is asked for them."""

    _fields_ = (
        ("device", ctypes.c_uint64),
        ("device_interface", ctypes.c_void_p),
        ("host", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("dimensions", ctypes.c_int32),
        ("dim", ctypes.c_void_p),
        ("padding", ctypes.c_void_p),
    )

    def __init__(self, type_: Type, region: Region, array: NDArray[Any] | None = None) -> None:
        self.array = None if array is None else np.array(array, order="C")
        strides = np.cumprod([1, *(extent for _, extent in region)])
        self.dims = np.array([(*side, stride, 0) for side, stride in zip(region, strides, strict=False)], np.int32)
        super().__init__(
            host=None if self.array is None else self.array.ctypes.data,
            code=2 if type_.is_float() else int(type_.is_uint()),
            bits=type_.bits(),
            lanes=1,
            dimensions=len(region),
            dim=self.dims.ctypes.data,
        )

    @property
    def region(self) -> Region:
        return [(int(low), int(extent)) for low, extent, _, _ in self.dims]


def _c_type(type_: Type) -> Any:
    return np.ctypeslib.as_ctypes_type(scalar_of(type_).dtype)


def function_in(native: Any, extern: Extern) -> Callable[..., Any]:
    native.restype = _c_type(extern.results[0].type())
    native.argtypes = [_c_type(each.types()[0]) for each in extern.arguments]
    return native  # type: ignore[no-any-return]


def stage_in(native: Any, extern: Extern) -> Callable[..., Any]:
    def call(inputs: Sequence[Any], outputs: Sequence[_Buffer]) -> None:
        values = [each for given in inputs for each in (given if isinstance(given, list) else [given])]
        pointed = [ctypes.byref(each) if isinstance(each, _Buffer) else each for each in [*values, *outputs]]
        if status := native(*pointed):
            raise RuntimeError(f"It returned {status}.")

    def model(region: Region, *arguments: Any) -> Any:
        pairs = list(zip(extern.arguments, arguments, strict=True))
        inputs = [_before_the_query(declared, value) for declared, value in pairs]
        if any(isinstance(declared, Func) for declared, _ in pairs):
            # It says what it needs of each Func, and may ask for a larger output.
            asked = [_Buffer(each.type(), region) for each in extern.results]
            call(inputs, asked)
            inputs = [_filled(*pair, given) for pair, given in zip(pairs, inputs, strict=True)]
            computed = asked[0].region
        else:
            computed = region
        shape = [extent for _, extent in reversed(computed)]
        outputs = [_Buffer(e.type(), computed, np.zeros(shape, e._symbol.type.dtype)) for e in extern.results]
        call(inputs, outputs)
        sides = zip(region, computed, strict=True)
        window = [slice(low - first, low - first + extent) for (low, extent), (first, _) in sides]
        return tuple(np.asarray(each.array)[tuple(reversed(window))] for each in outputs)

    return model


def _before_the_query(declared: Any, value: Any) -> Any:
    if isinstance(declared, Expr):
        return _c_type(declared.type())(value)
    if isinstance(declared, Func):
        return [_Buffer(type_, [(0, 0)] * declared.dimensions()) for type_ in declared.types()]
    buffer = declared.get() if hasattr(declared, "get") else declared
    whole = [(buffer.dim(d).min(), buffer.dim(d).extent()) for d in range(buffer.dimensions())]
    return _Buffer(buffer.type(), whole, np.asarray(buffer))


def _filled(declared: Any, read: Any, given: Any) -> Any:
    if not isinstance(declared, Func):
        return given
    values = read(region := given[0].region)
    arrays = values if isinstance(values, tuple) else (values,)
    return [_Buffer(type_, region, array) for type_, array in zip(declared.types(), arrays, strict=True)]
