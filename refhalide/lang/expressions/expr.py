"""Expr, and the operators of everything that can stand in an expression."""

from collections.abc import Callable
from typing import Any, NoReturn

from refhalide.ir.expr import Const, Node
from refhalide.ir.printing import show
from refhalide.ir.types import F16, F32, F64, Kind
from refhalide.lang.context import misuse
from refhalide.lang.expressions.coercion import (
    as_node,
    boolean,
    cast_node,
    constant,
    integer,
    is_operand,
    is_small_literal,
    literal_as,
    matched,
    op,
    operands,
    same_width,
)
from refhalide.lang.expressions.types import Type, public_type

Builder = Callable[[Any, Any], Node]


def arithmetic(name: str) -> Builder:
    return lambda a, b: op(name, *matched(*operands(a, b)))


def _bitwise(name: str) -> Builder:
    def build(a: Any, b: Any) -> Node:
        left, right = (integer(f"Bitwise {name}", node) for node in operands(a, b))
        if left.type.is_int != right.type.is_int:
            raise misuse(
                f"Bitwise {name} cannot mix signed and unsigned: the operands are {left.type} and {right.type}."
            )
        return op(name, *same_width(left, right))

    return build


def shift(name: str, a: Any, count: Any) -> Node:
    """A literal count is unsigned, so a negative one turns the shift around."""
    value = integer(name, as_node(a))
    if not is_small_literal(count):
        return op(name, *same_width(value, integer(name, as_node(count))))
    if count < 0:
        name = name.replace("left", "right") if "left" in name else name.replace("right", "left")
    return op(name, value, literal_as(value.type.with_kind(Kind.UINT), abs(int(count))))


def _shift(name: str) -> Builder:
    def build(a: Any, b: Any) -> Node:
        value = as_node(int(a) if isinstance(a, bool) else a)
        if value.type.is_float and is_small_literal(b) and abs(b) < value.type.bits:
            return op("mul", value, constant(value.type, 2.0 ** int(b if "left" in name else -b)))
        return shift(name, value, b)

    return build


def real_function(name: str, first: Node, *rest: Node) -> Node:
    """Maths functions exist for three float types, and the first argument chooses."""
    type_ = first.type if first.type in (F16, F64) else F32
    return op(name, *(cast_node(type_, node) for node in (first, *rest)))


def _floor_divide(a: Any, b: Any) -> Node:
    quotient = arithmetic("div")(a, b)
    return real_function("floor", quotient) if quotient.type.is_float else quotient


def power(a: Any, b: Any) -> Node:
    """A constant integer power is repeated multiplication in the base's type."""
    base, exponent = as_node(a), as_node(b)
    if not isinstance(exponent, Const) or not exponent.type.is_int:
        return real_function("pow", base, exponent)
    count = int(exponent.value)
    result = base if count else constant(base.type, 1)
    # Square and multiply, for each bit below the leading one.
    for bit in f"{abs(count):b}"[1:]:
        result = op("mul", result, result)
        if bit == "1":
            result = op("mul", result, base)
    return op("div", constant(base.type, 1), result) if count < 0 else result


def _operator(build: Builder, reflected: bool = False) -> Callable[[Any, Any], "Expr"]:
    def method(self: Any, other: Any) -> Any:
        if not is_operand(other):
            return NotImplemented
        return Expr(build(other, self) if reflected else build(self, other))

    return method


def _both_ways(build: Builder) -> tuple[Callable[[Any, Any], "Expr"], Callable[[Any, Any], "Expr"]]:
    return _operator(build), _operator(build, reflected=True)


class Operand:
    """Anything that can stand in an expression."""

    __slots__ = ()
    # Makes a numpy scalar on the left defer to our reflected operators.
    __array_ufunc__ = None

    def _as_node(self) -> Node:
        raise NotImplementedError

    __add__, __radd__ = _both_ways(arithmetic("add"))
    __sub__, __rsub__ = _both_ways(arithmetic("sub"))
    __mul__, __rmul__ = _both_ways(arithmetic("mul"))
    __truediv__, __rtruediv__ = _both_ways(arithmetic("div"))
    __floordiv__, __rfloordiv__ = _both_ways(_floor_divide)
    __mod__, __rmod__ = _both_ways(arithmetic("mod"))
    __pow__, __rpow__ = _both_ways(power)
    __lshift__, __rlshift__ = _both_ways(_shift("shift_left"))
    __rshift__, __rrshift__ = _both_ways(_shift("shift_right"))
    __and__, __rand__ = _both_ways(_bitwise("and"))
    __or__, __ror__ = _both_ways(_bitwise("or"))
    __xor__, __rxor__ = _both_ways(_bitwise("xor"))
    __lt__ = _operator(arithmetic("lt"))
    __le__ = _operator(arithmetic("le"))
    __gt__ = _operator(arithmetic("gt"))
    __ge__ = _operator(arithmetic("ge"))
    __eq__ = _operator(arithmetic("eq"))  # type: ignore[assignment]
    __ne__ = _operator(arithmetic("ne"))  # type: ignore[assignment]
    __hash__ = None  # type: ignore[assignment]

    def __neg__(self) -> "Expr":
        node = self._as_node()
        return Expr(op("sub", constant(node.type, 0), node))

    def __invert__(self) -> "Expr":
        return Expr(op("not", integer("~", self._as_node())))

    def logical_not(self) -> "Expr":
        """The negation of a bool."""
        return Expr(op("not", boolean("The operand of logical_not", self)))


class Expr(Operand):
    """A typed scalar expression, built with Python's operators. `Expr(3)` is a constant, and `Expr()` is undefined."""

    __slots__ = ("_node",)

    def __init__(self, value: Any = None) -> None:
        if isinstance(value, Expr):
            value = value._node
        self._node: Node | None = None if value is None else as_node(value)

    def _as_node(self) -> Node:
        if self._node is None:
            raise misuse("This Expr is undefined.")
        return self._node

    def type(self) -> Type:
        """The type of its value."""
        return public_type(self._as_node().type)

    def defined(self) -> bool:
        """Whether it holds an expression."""
        return self._node is not None

    def __bool__(self) -> NoReturn:
        raise ValueError(
            "A Halide Expr has no truth value while the pipeline is being built, so it cannot be converted to a bool. "
            "Use & and | in place of `and` and `or`, and hl.select in place of `if`."
        )

    def __repr__(self) -> str:
        return (
            f"<halide.Expr of type {self._node.type}: {show(self._node)}>" if self._node else "<undefined halide.Expr>"
        )
