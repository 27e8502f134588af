"""Halide's rules for Python literals and for operands of different types."""

import math
import warnings
from collections.abc import Mapping, Sized
from typing import Any

import numpy as np

from refhalide.ir.expr import Const, Node, Op
from refhalide.ir.operators import OPERATORS, Trait
from refhalide.ir.printing import show
from refhalide.ir.types import BF16, BOOL, F32, I32, I64, U64, Kind, Scalar, ScalarType, scalar_type
from refhalide.lang.context import misuse, user_line
from refhalide.support.errors import UnsupportedError


def op(name: str, *args: Node, to: ScalarType | None = None) -> Op:
    """Typed by the table of operators. `to` is for those whose caller chooses the type."""
    operator = OPERATORS[name]
    assert operator.arity in (None, len(args)), name
    if Trait.INTEGER in operator.traits:
        for arg in args:
            integer(name, arg)
    try:
        type_ = operator.typing(*[arg.type for arg in args]) if operator.typing else to
    except UnsupportedError as error:
        raise UnsupportedError(f"{name} of {args[0].type} is not supported. {error.message}", user_line()) from None
    assert type_, name
    return Op(type_, args, name, user_line())


def constant(type_: ScalarType, value: Scalar) -> Const:
    """`value` converted as a cast would: wrapped, truncated or rounded."""
    if not type_.is_float:
        if not math.isfinite(value):
            raise misuse(f"The constant {value} has no value as {type_}.")
        return Const(type_, (math.trunc(value) - type_.min) % (1 << type_.bits) + type_.min)
    with np.errstate(over="ignore"):
        exact = np.array(value if isinstance(value, float) or I64.min <= value <= U64.max else float(value))
        rounded = float(exact.astype(type_.dtype))
    if type_ is BF16 and math.isfinite(rounded) and rounded:
        step = 2.0 ** (max(math.frexp(value)[1], -125) - 8)
        rounded = round(value / step) * step
        rounded = math.copysign(math.inf if abs(rounded) >= 2.0**128 else rounded, value)
    return Const(type_, rounded)


def is_integer_literal(value: Any) -> bool:
    return isinstance(value, int | np.integer | np.bool_)


def is_small_literal(value: Any) -> bool:
    """Only a Python int that fits in int32 adapts to the type beside it."""
    return is_integer_literal(value) and bool(I32.min <= int(value) <= I32.max)


def is_operand(value: Any) -> bool:
    return hasattr(value, "_as_node") or isinstance(value, Node | float | np.floating) or is_integer_literal(value)


def is_sequence(value: Any) -> bool:
    """Whether the bindings would take it for a list: anything with a length and items, but for text and operands."""
    if isinstance(value, tuple | list):
        return True
    if isinstance(value, str | bytes | Mapping) or hasattr(value, "_as_node"):
        return False
    return isinstance(value, Sized) and hasattr(value, "__getitem__") and getattr(value, "ndim", 1) > 0


def items_of(value: Any) -> list[Any]:
    """The items of a sequence, which need not know how to end an iteration. Anything else is one item."""
    return [value[position] for position in range(len(value))] if is_sequence(value) else [value]


def as_node(value: Any) -> Node:
    """A Python int is int32 where it fits and a Python float is float32, as in Halide."""
    if hasattr(value, "_as_node"):
        node: Node = value._as_node()
        return node
    if isinstance(value, Node):
        return value
    if isinstance(value, bool | np.bool_):
        return Const(BOOL, int(value))
    if is_integer_literal(value):
        for type_ in (I32, I64, U64):
            if type_.min <= int(value) <= type_.max:
                return Const(type_, int(value))
        raise misuse(f"The integer {value} does not fit in 64 bits.")
    if isinstance(value, float | np.floating):
        single = constant(F32, float(value))
        if single.value != value and not math.isnan(value):
            line = user_line()
            message = f"The literal {value} becomes the float32 {single.value}. Use hl.f32() or hl.f64() to choose."
            warnings.warn_explicit(message, RuntimeWarning, *(line or ("", 0)), registry=_warned)
        return single
    if isinstance(value, tuple | list) and len(value) == 1:
        return as_node(value[0])
    raise TypeError(f"Expected a Halide expression or a number, and got {type(value).__name__}.")


_warned: dict[Any, Any] = {}


def cast_node(type_: ScalarType, node: Node) -> Node:
    if node.type is type_:
        return node
    if isinstance(node, Const) and (type_.is_float or math.isfinite(node.value)):
        return constant(type_, node.value)
    return op("cast", node, to=type_)


def literal_as(type_: ScalarType, value: int) -> Const:
    fitted = constant(type_, value)
    if fitted.value != value:
        raise misuse(
            f"The integer {value} takes the type {type_} of the other operand, which cannot hold it. Cast one."
        )
    return fitted


def operands(a: Any, b: Any) -> tuple[Node, Node]:
    """Beside an operator, a Python int takes the other side's type."""
    if is_small_literal(b):
        left = as_node(a)
        return left, literal_as(left.type, int(b))
    if is_small_literal(a):
        right = as_node(b)
        return literal_as(right.type, int(a)), right
    return as_node(a), as_node(b)


def common_type(a: ScalarType, b: ScalarType) -> ScalarType:
    if a.is_float != b.is_float:
        return a if a.is_float else b
    if a.is_float:
        return a if a.bits > b.bits else b
    return scalar_type(Kind.INT if a.is_int or b.is_int else Kind.UINT, max(a.bits, b.bits))


def matched(a: Node, b: Node) -> tuple[Node, Node]:
    type_ = a.type if a.type is b.type else common_type(a.type, b.type)
    return cast_node(type_, a), cast_node(type_, b)


def same_width(a: Node, b: Node) -> tuple[Node, Node]:
    """Each keeps its signedness, at the larger width."""
    bits = max(a.type.bits, b.type.bits)
    return cast_node(scalar_type(a.type.kind, bits), a), cast_node(scalar_type(b.type.kind, bits), b)


def integer(what: str, node: Node) -> Node:
    if node.type.is_float:
        raise misuse(f"{what} takes integers, and {show(node)} is {node.type}.")
    return node


def boolean(what: str, value: Any) -> Node:
    node = as_node(value)
    if isinstance(node, Const) and not node.type.is_float:
        return cast_node(BOOL, node)
    if node.type is not BOOL:
        raise misuse(f"{what} must be a bool, and {show(node)} is {node.type}.")
    return node


def index(what: str, value: Any) -> Node:
    node = as_node(value)
    if not I32.holds(node.type):
        raise misuse(f"{what} must fit in int32, and {show(node)} is {node.type}. Cast it with hl.i32().")
    return cast_node(I32, node)


def losslessly(type_: ScalarType, node: Node) -> Node | None:
    """`node` as `type_`, if that cannot change its value."""
    if isinstance(node, Const):
        cast = cast_node(type_, node)
        return cast if isinstance(cast, Const) and cast.value == node.value else None
    if type_.holds(node.type):
        return cast_node(type_, node)
    if isinstance(node, Op) and node.name == "cast" and node.type.holds(node.args[0].type):
        return losslessly(type_, node.args[0])
    return None
