"""Halide's scalar types. There is one object per type, so `is` compares them."""

import enum
import math
from typing import Any

import numpy as np

from refhalide.support.errors import UnsupportedError

Scalar = int | float


class Kind(enum.Enum):
    INT = "int"
    UINT = "uint"
    FLOAT = "float"
    BFLOAT = "bfloat"


class ScalarType:
    """A bool is a 1-bit unsigned integer. numpy has no bfloat16, so arrays of it hold its values as float32."""

    def __init__(self, kind: Kind, bits: int) -> None:
        self.kind = kind
        self.bits = bits
        self.bytes = (bits + 7) // 8
        self.is_bool = bits == 1
        self.is_int = kind is Kind.INT
        self.is_uint = kind is Kind.UINT
        self.is_float = kind in (Kind.FLOAT, Kind.BFLOAT)
        self.name = "bool" if self.is_bool else f"{kind.value}{bits}"
        self.dtype: np.dtype[Any] = np.dtype("float32" if kind is Kind.BFLOAT else self.name)
        self.min: Any = -math.inf if self.is_float else -(1 << bits - 1) if self.is_int else 0
        self.max: Any = math.inf if self.is_float else (1 << bits - self.is_int) - 1
        # Halide assumes that wide signed arithmetic never overflows; every other integer type wraps.
        self.wraps = self.is_uint or (self.is_int and bits < 32)

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return scalar_type, (self.kind, self.bits)

    def with_kind(self, kind: Kind) -> "ScalarType":
        return scalar_type(kind, self.bits)

    def widened(self) -> "ScalarType":
        return scalar_type(Kind.FLOAT if self.is_float else self.kind, max(8, 2 * self.bits))

    def holds(self, other: "ScalarType") -> bool:
        """Whether every value of `other` is also a value of this type."""
        if not self.is_float:
            return not other.is_float and self.min <= other.min and other.max <= self.max
        if other.is_float:
            return self is other or self.bits > other.bits
        return bool(max(other.max, -other.min) <= 1 << SIGNIFICAND_BITS[self])


_WIDTHS = {Kind.INT: (8, 16, 32, 64), Kind.UINT: (1, 8, 16, 32, 64), Kind.FLOAT: (16, 32, 64), Kind.BFLOAT: (16,)}
_TYPES = {(kind, bits): ScalarType(kind, bits) for kind, widths in _WIDTHS.items() for bits in widths}
ALL_TYPES = tuple(_TYPES.values())
I8, I16, I32, I64, BOOL, U8, U16, U32, U64, F16, F32, F64, BF16 = ALL_TYPES
SIGNIFICAND_BITS = {F16: 11, BF16: 8, F32: 24, F64: 53}


def scalar_type(kind: Kind, bits: int) -> ScalarType:
    if (kind, bits) not in _TYPES:
        raise UnsupportedError(
            f"There is no type {kind.value}{bits}: the types are {', '.join(t.name for t in ALL_TYPES)}."
        )
    return _TYPES[kind, bits]


def type_of_dtype(dtype: np.dtype[Any]) -> ScalarType | None:
    return next((t for t in ALL_TYPES if t.dtype == dtype), None)
