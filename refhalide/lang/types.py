"""Halide's `Type`, a handle on one of the scalar types."""

import enum
from typing import TYPE_CHECKING

from refhalide.ir.errors import UnsupportedError
from refhalide.ir.expr import Const
from refhalide.ir.types import Kind, ScalarType, scalar_type
from refhalide.lang.context import user_line

if TYPE_CHECKING:
    from refhalide.lang.expr import Expr

TypeCode = enum.Enum("TypeCode", {"Int": 0, "UInt": 1, "Float": 2, "BFloat": 4})


class Type:
    def __init__(self, code: TypeCode, bits: int, lanes: int = 1) -> None:
        if lanes != 1:
            raise UnsupportedError("Vector types are not supported: vectorize a loop instead.", user_line())
        try:
            self._scalar = scalar_type(Kind(code.name.lower()), bits)
        except UnsupportedError as error:
            raise UnsupportedError(error.message, user_line()) from None

    def code(self) -> TypeCode:
        return next(code for code in TypeCode if code.name.lower() == self._scalar.kind.value)

    def bits(self) -> int:
        return self._scalar.bits

    def bytes(self) -> int:
        return self._scalar.bytes

    def lanes(self) -> int:
        return 1

    def with_code(self, code: TypeCode) -> "Type":
        return Type(code, self.bits())

    def with_bits(self, bits: int) -> "Type":
        return Type(self.code(), bits)

    def element_of(self) -> "Type":
        return self

    def is_bool(self) -> bool:
        return self._scalar.is_bool

    def is_int(self) -> bool:
        return self._scalar.is_int

    def is_uint(self) -> bool:
        return self._scalar.is_uint

    def is_float(self) -> bool:
        return self._scalar.is_float

    def is_bfloat(self) -> bool:
        return self._scalar.kind is Kind.BFLOAT

    def is_handle(self) -> bool:
        return False

    def is_scalar(self) -> bool:
        return True

    def is_vector(self) -> bool:
        return False

    def can_represent(self, other: "Type") -> bool:
        return self._scalar.holds(other._scalar)

    def is_max(self, value: int) -> bool:
        return bool(value == self._scalar.max)

    def is_min(self, value: int) -> bool:
        return bool(value == self._scalar.min)

    def max(self) -> "Expr":
        from refhalide.lang.expr import Expr

        return Expr(Const(self._scalar, self._scalar.max))

    def min(self) -> "Expr":
        from refhalide.lang.expr import Expr

        return Expr(Const(self._scalar, self._scalar.min))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Type) and other._scalar is self._scalar

    def __hash__(self) -> int:
        return hash(self._scalar)

    def __str__(self) -> str:
        return self._scalar.name

    def __repr__(self) -> str:
        return f"<halide.Type {self}>"


def Int(bits: int, lanes: int = 1) -> Type:
    return Type(TypeCode.Int, bits, lanes)


def UInt(bits: int, lanes: int = 1) -> Type:
    return Type(TypeCode.UInt, bits, lanes)


def Float(bits: int, lanes: int = 1) -> Type:
    return Type(TypeCode.Float, bits, lanes)


def BFloat(bits: int, lanes: int = 1) -> Type:
    return Type(TypeCode.BFloat, bits, lanes)


def Bool(lanes: int = 1) -> Type:
    return UInt(1, lanes)


def public_type(scalar: ScalarType) -> Type:
    type_ = Type.__new__(Type)
    type_._scalar = scalar
    return type_


def scalar_of(type_: Type) -> ScalarType:
    if not isinstance(type_, Type):
        raise TypeError(f"Expected a Halide type such as hl.UInt(8), and got {type_!r}.")
    return type_._scalar
