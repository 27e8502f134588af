"""Conversions between types, for numpy scalars and arrays alike."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from refhalide.ir.types import BF16, BOOL, I64, U64, Kind, ScalarType

Kernel = Callable[..., Any]


def choose(condition: Any, chosen: Any, other: Any) -> Any:
    if type(condition) is np.bool_:
        return chosen if condition else other
    return np.where(condition, chosen, other)[()]


def to_bfloat(value: Any) -> Any:
    """Rounds once, to even, from any float type. Below 2**-126 the spacing stays 2**-133."""
    wide = value.astype(np.float64)
    spacing = np.maximum(np.frexp(wide)[1] - 8, -133)
    return np.ldexp(np.rint(np.ldexp(wide, -spacing)), spacing).astype(np.float32)


def _integer_to_bfloat(value: Any) -> Any:
    if value.itemsize == 8:
        # Fold the bits that float64 would round away into one sticky bit, so that there is no second rounding.
        sticky = (value | (value & 2047) + 2047) >> 11 << 11
        value = choose(abs(value.astype(np.float64)) < 2.0**53, value, sticky)
    return to_bfloat(value)


@cache
def cast(result: ScalarType, source: ScalarType) -> Kernel:
    dtype, make = result.dtype, result.dtype.type
    if result is source:
        return lambda a: a
    if result is BF16:
        return to_bfloat if source.is_float else _integer_to_bfloat
    if result is BOOL:
        return (lambda a: a.astype(np.int64) & 1 != 0) if source.is_float else (lambda a: a & 1 != 0)
    if result.holds(source) and np.can_cast(source.dtype, dtype):
        # Multiplying is the quickest way to widen a numpy scalar.
        one = make(1)
        return lambda a: a.astype(dtype) if type(a) is np.ndarray else one * a
    if source.is_float or result.is_float:
        return lambda a: a.astype(dtype)
    low, mask = result.min, (1 << result.bits) - 1
    return lambda a: a.astype(dtype) if type(a) is np.ndarray else make((int(a) - low & mask) + low)


def saturating_cast(result: ScalarType, source: ScalarType) -> Kernel:
    convert = cast(result, source)
    if result.holds(source) or result.is_float:
        return convert
    if source.is_float:
        low, high = result.dtype.type(result.min), result.dtype.type(result.max)

        def from_float(a: Any) -> Any:
            wide = a.astype(np.float64)
            return choose(wide <= float(result.min), low, choose(wide < float(result.max), convert(a), high))

        return from_float
    least, greatest = map(source.dtype.type, (max(result.min, source.min), min(result.max, source.max)))
    return lambda a: convert(
        a.clip(least, greatest) if type(a) is np.ndarray else least if a < least else greatest if a > greatest else a
    )


def reinterpret(result: ScalarType, source: ScalarType) -> Kernel:
    if result is source:
        return lambda a: a
    if source is BF16:
        return lambda a: (a.view(np.uint32) >> 16).astype(np.uint16).view(result.dtype)
    if result is BF16:
        return lambda a: (a.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    return lambda a: a.view(result.dtype)


def raw_bits(source: ScalarType) -> Kernel:
    """The bit pattern, zero-extended to uint64."""
    unsigned = reinterpret(source.with_kind(Kind.UINT), source)
    return lambda a: unsigned(a).astype(np.uint64)


def from_raw_bits(result: ScalarType) -> Kernel:
    unsigned = result.with_kind(Kind.UINT)
    narrow, retype = cast(unsigned, U64), reinterpret(result, unsigned)
    return lambda a: retype(narrow(a))


def widest(type_: ScalarType) -> ScalarType:
    return I64 if type_.is_int else U64
