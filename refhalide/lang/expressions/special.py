"""Expressions that do more than arithmetic: choices, hints, messages, random numbers and `undef`."""

from collections.abc import Sequence
from typing import Any

from refhalide.ir.expr import Const, Node, Op
from refhalide.ir.types import BOOL, F32, I32, U32, ScalarType
from refhalide.lang import context
from refhalide.lang.context import misuse, user_line
from refhalide.lang.expressions.coercion import as_node, boolean, cast_node, index, items_of, op
from refhalide.lang.expressions.expr import Expr
from refhalide.lang.expressions.maths import limits_for
from refhalide.lang.expressions.types import Type, scalar_of


def Tuple(*values: Any) -> tuple[Expr, ...]:
    """A Tuple is a Python tuple of Exprs: `Tuple(a, b)`, `Tuple([a, b])` or `Tuple(f[x])`."""
    return tuple(Expr(value) for value in (elements(values[0]) if len(values) == 1 else values))


def elements(value: Any) -> Sequence[Any]:
    """The parts of a Tuple, however it is written. Anything else is a Tuple of one."""
    if hasattr(value, "_elements"):
        return [Expr(node) for node in value._elements()]
    return items_of(value)


def _columns(what: str, values: Sequence[Any]) -> list[tuple[Any, ...]]:
    rows = [elements(value) for value in values]
    if len({len(row) for row in rows}) > 1:
        raise misuse(f"The values of a {what} must be Tuples of one size, or none of them Tuples.")
    return list(zip(*rows, strict=True))


def _choose(condition: Node, chosen: Node, other: Node) -> Node:
    if isinstance(chosen, Const) and chosen.type.is_int:
        chosen = cast_node(other.type, chosen)
    if isinstance(other, Const) and other.type.is_int:
        other = cast_node(chosen.type, other)
    if chosen.type is not other.type:
        raise misuse(f"The arms of a select must have one type, and they are {chosen.type} and {other.type}. Cast one.")
    return op("select", condition, chosen, other)


def select(*args: Any) -> Any:
    """`select(c1, v1, c2, v2, ..., default)`. The values, and with them the conditions, may be Tuples."""
    if len(args) < 3 or len(args) % 2 == 0:
        raise ValueError("select() takes conditions and values in pairs, and then a last value.")
    columns = _columns("select", [*args[1::2], args[-1]])
    conditions = [elements(condition) for condition in args[:-1:2]]
    if len({len(condition) for condition in conditions}) > 1:
        raise misuse("The conditions of a select must be Tuples of one size, or none of them Tuples.")
    if len(conditions[0]) not in (1, len(columns)):
        raise misuse("A Tuple of conditions must be the size of the Tuples that it chooses between.")
    results = []
    for position, column in enumerate(columns):
        result = as_node(column[-1])
        for condition, value in reversed(list(zip(conditions, column, strict=False))):
            test = boolean("The condition of a select", condition[position % len(condition)])
            result = _choose(test, as_node(value), result)
        results.append(Expr(result))
    return tuple(results) if len(results) > 1 or isinstance(args[-1], tuple) else results[0]


def mux(which: Any, values: Any) -> Any:
    """`values[which]`, or the last value when `which` is out of range."""
    selector = as_node(which)
    results = []
    if not elements(values):
        raise misuse("mux needs at least one value.")
    for column in _columns("mux", elements(values)):
        nodes = [as_node(value) for value in column]
        if any(node.type is not nodes[0].type for node in nodes):
            raise misuse(f"The values of a mux must have one type, and they are {[node.type for node in nodes]}.")
        results.append(Expr(op("mux", _position(selector, len(nodes)), *nodes)))
    return tuple(results) if len(results) > 1 else results[0]


def _position(selector: Node, count: int) -> Node:
    """A float chooses an entry only by being exactly its position."""
    if not selector.type.is_float:
        return selector
    return as_node(select(*[part for i in range(count) for part in (Expr(selector) == i, i)], -1))


def undef(type: Type) -> Expr:
    """A store of this value, or of anything computed from it, is left out."""
    return Expr(op("undef", to=scalar_of(type)))


def _hint(name: str, value: Any, *extra: Any) -> Expr:
    return Expr(op(name, as_node(value), *map(as_node, extra)))


def likely(value: Any) -> Expr:
    """`value`, marked as the usual case of the select, min or max around it, so that Halide can partition loops."""
    return _hint("likely", value)


def likely_if_innermost(value: Any) -> Expr:
    """As `likely`, for the innermost loop only."""
    return _hint("likely_if_innermost", value)


def strict_float(value: Any) -> Expr:
    """`value`, with Halide told not to rearrange its float arithmetic."""
    return _hint("strict_float", value)


def memoize_tag(result: Any, *keys: Any) -> Expr:
    """`result`, with `keys` standing for it in the cache key of a memoized Func."""
    return _hint("memoize_tag", result, *keys)


def unsafe_promise_clamped(value: Any, low: Any, high: Any) -> Expr:
    """`value`, which bounds inference may take to lie within `low` and `high`. It is undefined if it does not."""
    return _hint("unsafe_promise_clamped", value, *limits_for("unsafe_promise_clamped", as_node(value), low, high))


def _message(name: str, condition: Node, result: Any, pieces: Sequence[Any]) -> Expr:
    value = as_node(result)
    shown = [as_node(piece) for piece in pieces if not isinstance(piece, str)]
    text = tuple(piece if isinstance(piece, str) else None for piece in pieces)
    return Expr(Op(value.type, (condition, value, *shown), name, user_line(), text))


def print(*args: Any) -> Expr:
    """The first argument, which prints all of them each time that it is computed."""
    return print_when(Const(BOOL, 1), *args)


def print_when(condition: Any, *args: Any) -> Expr:
    """As `print`, but it prints only where `condition` holds."""
    result = next((arg for arg in args if not isinstance(arg, str)), 0)
    return _message("print", boolean("The condition of print_when", condition), result, args)


def require(condition: Any, value: Any, *args: Any) -> Expr:
    """`value`, or an error that shows `args` when `condition` is false."""
    if as_node(condition).type is not BOOL:
        raise misuse(f"The condition of require must be a bool, and it is {as_node(condition).type}.")
    return _message("require", as_node(condition), value, args)


def _random(type_: ScalarType, seed: Any) -> Expr:
    """The definition that uses it adds its own number and coordinates to the hash."""
    seeds = [index("A random seed", seed)] if Expr(seed).defined() else []
    if seeds and as_node(seed).type is not I32:
        raise misuse(f"A random seed must be int32, and this one is {as_node(seed).type}.")
    return Expr(op("random", *seeds, Const(I32, next(context.random_calls_made)), to=type_))


def random_float(seed: Any = None) -> Expr:
    """A pseudo-random float32 in [0, 1), fixed by the point, the call and an optional int32 `seed`."""
    return _random(F32, seed)


def random_int(seed: Any = None) -> Expr:
    """A pseudo-random int32, fixed by the point, the call and an optional int32 `seed`."""
    return _random(I32, seed)


def random_uint(seed: Any = None) -> Expr:
    """A pseudo-random uint32, fixed by the point, the call and an optional int32 `seed`."""
    return _random(U32, seed)
