"""Halide's `Type`, a handle on one of the scalar types."""

import enum
import functools
from typing import TYPE_CHECKING

from refhalide.ir.expr import Const
from refhalide.ir.types import Kind, ScalarType, scalar_type
from refhalide.lang.context import user_line
from refhalide.support.errors import UnsupportedError

if TYPE_CHECKING:
    from refhalide.lang.expressions.expr import Expr

TypeCode = enum.Enum("TypeCode", "Int UInt Float Handle BFloat", start=0)
TypeCode.__doc__ = "The kind of number that a Type describes."
_CODES = {Kind(code.name.lower()): code for code in TypeCode if code is not TypeCode.Handle}


class Type:
    """The type of a value, such as `hl.UInt(8)`. Handles and vectors can be described, but no value can have one."""

    def __init__(self, code: TypeCode = TypeCode.Handle, bits: int = 0, lanes: int | None = None) -> None:
        if lanes is None:
            lanes = 1 if bits else 0
        self._code, self._bits, self._lanes = code, bits, lanes
        self._element: ScalarType | None = None
        try:
            if code is not TypeCode.Handle:
                self._element = scalar_type(Kind(code.name.lower()), bits)
        except UnsupportedError as error:
            raise UnsupportedError(error.message, user_line()) from None

    @property
    def _scalar(self) -> ScalarType:
        if self._element is None:
            raise UnsupportedError(f"Values of type {self} are not supported: only C can use a pointer.", user_line())
        if self._lanes != 1:
            raise UnsupportedError(f"Values of type {self} are not supported: vectorize a loop instead.", user_line())
        return self._element

    def code(self) -> TypeCode:
        """Its kind of number."""
        return self._code

    def bits(self) -> int:
        """The width of one lane, in bits."""
        return self._bits

    def bytes(self) -> int:
        """The whole bytes that one lane takes."""
        return (self._bits + 7) // 8

    def lanes(self) -> int:
        """The number of lanes, which is 1 for a scalar."""
        return self._lanes

    def with_code(self, code: TypeCode) -> "Type":
        """The same width and lanes, in another kind of number."""
        return Type(code, self._bits, self._lanes)

    def with_bits(self, bits: int) -> "Type":
        """The same kind and lanes, at another width."""
        return Type(self._code, bits, self._lanes)

    def with_lanes(self, lanes: int) -> "Type":
        """The same kind and width, with another number of lanes."""
        return Type(self._code, self._bits, lanes)

    def element_of(self) -> "Type":
        """The type of one lane."""
        return self.with_lanes(1)

    def is_bool(self) -> bool:
        """Whether it is an unsigned integer of one bit."""
        return self.is_uint() and self._bits == 1

    def is_int(self) -> bool:
        """Whether it is a signed integer."""
        return self._code is TypeCode.Int

    def is_uint(self) -> bool:
        """Whether it is an unsigned integer or a bool."""
        return self._code is TypeCode.UInt

    def is_float(self) -> bool:
        """Whether it is a float or a bfloat."""
        return self._code in (TypeCode.Float, TypeCode.BFloat)

    def is_bfloat(self) -> bool:
        """Whether it is a bfloat."""
        return self._code is TypeCode.BFloat

    def is_handle(self) -> bool:
        """Whether it is a pointer."""
        return self._code is TypeCode.Handle

    def same_handle_type(self, other: "Type") -> bool:
        """Python cannot say what a handle points to, so no two types differ in that."""
        return True

    def is_scalar(self) -> bool:
        """Whether it has one lane."""
        return self._lanes == 1

    def is_vector(self) -> bool:
        """Whether it has other than one lane."""
        return self._lanes != 1

    def can_represent(self, other: "Type") -> bool:
        """Whether every value of `other` is exactly a value of this type."""
        if not isinstance(other, Type):
            raise TypeError(f"can_represent takes a Type, and got {other!r}.")
        # Halide credits a 16-bit float with no other type, although it holds the 8-bit integers.
        if self._element and other._element and not (self.is_float() and self._bits == 16):
            return self._lanes == other._lanes and self._element.holds(other._element)
        return self == other

    def is_max(self, value: int) -> bool:
        """Whether `value` is its greatest value."""
        return bool(self._element and value == self._element.max)

    def is_min(self, value: int) -> bool:
        """Whether `value` is its least value."""
        return bool(self._element and value == self._element.min)

    def max(self) -> "Expr":
        """Its greatest value, which for a float is infinity."""
        from refhalide.lang.expressions.expr import Expr

        return Expr(Const(self._scalar, self._scalar.max))

    def min(self) -> "Expr":
        """Its least value, which for a float is minus infinity."""
        from refhalide.lang.expressions.expr import Expr

        return Expr(Const(self._scalar, self._scalar.min))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Type) and str(other) == str(self)

    def __hash__(self) -> int:
        return hash(str(self))

    def __str__(self) -> str:
        element = self._element.name if self._element else f"handle{self._bits}"
        return f"{element}x{self._lanes}" if self._lanes > 1 else element

    def __repr__(self) -> str:
        return f"<halide.Type {self}>"


def Int(bits: int, lanes: int = 1) -> Type:
    """A signed integer type of 8, 16, 32 or 64 bits."""
    return Type(TypeCode.Int, bits, lanes)


def UInt(bits: int, lanes: int = 1) -> Type:
    """An unsigned integer type of 1, 8, 16, 32 or 64 bits."""
    return Type(TypeCode.UInt, bits, lanes)


def Float(bits: int, lanes: int = 1) -> Type:
    """An IEEE 754 type of 16, 32 or 64 bits."""
    return Type(TypeCode.Float, bits, lanes)


def BFloat(bits: int, lanes: int = 1) -> Type:
    """The 16-bit float type that has the exponent of a float32."""
    return Type(TypeCode.BFloat, bits, lanes)


def Bool(lanes: int = 1) -> Type:
    """The type of a condition."""
    return UInt(1, lanes)


def Handle(lanes: int = 1) -> Type:
    """The type of a pointer. No value can have it here."""
    return Type(TypeCode.Handle, 64, lanes)


@functools.cache
def public_type(scalar: ScalarType) -> Type:
    return Type(_CODES[scalar.kind], scalar.bits)


def scalar_of(type_: Type) -> ScalarType:
    if not isinstance(type_, Type):
        raise TypeError(f"Expected a Halide type such as hl.UInt(8), and got {type_!r}.")
    return type_._scalar
