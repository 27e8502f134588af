"""How an exact result becomes a value of a Halide type. Values are Python ints and floats."""

import math
import struct
from typing import Any

from oracle.undefined import NoValue
from refhalide.ir.types import BF16, F16, F32, F64, SIGNIFICAND_BITS, Scalar, ScalarType

_PACKING = {F16: struct.Struct("<e"), F32: struct.Struct("<f"), F64: struct.Struct("<d")}
_EXPONENTS = {F16: (-14, 15), BF16: (-126, 127), F32: (-126, 127)}


def wrap(type_: ScalarType, value: int) -> int:
    """Two's complement: the value of the type that has the same low bits."""
    low: int = type_.min
    return (value - low) % (1 << type_.bits) + low


def saturate(type_: ScalarType, value: Any) -> Any:
    return max(type_.min, min(type_.max, value))


def nearest(type_: ScalarType, value: Scalar) -> float:
    """The nearest float of the type, with ties to even. An integer is rounded once, however large it is."""
    if type_ is F64 or value == 0 or not math.isfinite(value):
        return float(value)
    least, greatest = _EXPONENTS[type_]
    exponent = abs(value).bit_length() - 1 if isinstance(value, int) else math.frexp(value)[1] - 1
    step = 2 ** (max(exponent, least) - SIGNIFICAND_BITS[type_] + 1)
    count, rest = divmod(abs(value), step)
    if 2 * rest > step or (2 * rest == step and count % 2):
        count += 1
    return math.copysign(math.inf if count * step >= 2 ** (greatest + 1) else count * step, value)


def fit(type_: ScalarType, value: Any) -> Any:
    """What arithmetic in this type does with an exact result: round it, wrap it, or have no meaning."""
    if type_.is_float:
        return nearest(type_, value)
    if not type_.wraps and not type_.min <= value <= type_.max:
        raise NoValue(f"the result {value} overflows {type_}")
    return wrap(type_, value)


def to_bits(type_: ScalarType, value: Any) -> int:
    if type_ is BF16:
        return to_bits(F32, value) >> 16
    if type_.is_float:
        return int.from_bytes(_PACKING[type_].pack(value), "little")
    return int(value) % (1 << type_.bits)


def from_bits(type_: ScalarType, bits: int) -> Any:
    if type_ is BF16:
        return from_bits(F32, bits % (1 << 16) << 16)
    if type_.is_float:
        return _PACKING[type_].unpack((bits % (1 << type_.bits)).to_bytes(type_.bytes, "little"))[0]
    return wrap(type_, bits)
