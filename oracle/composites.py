"""The oracle's own rules for what Halide defines in terms of other operators.

The front end's expansion of a boundary condition, a clamp or an inline reduction is thrown away, so a mistake in it
is on the executor's side alone.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce

from refhalide.ir.definition import Definition
from refhalide.ir.expr import Call, Const, Node, Op, ReductionVar
from refhalide.ir.operators import OPERATORS, Trait
from refhalide.ir.program import Function
from refhalide.ir.types import BOOL, F32, F64, I32, ScalarType

_ZERO, _ONE, _TWO = (Const(I32, value) for value in range(3))
_STEPS = {"sum": "add", "product": "mul", "minimum": "min", "maximum": "max", "argmin": "lt", "argmax": "gt"}


class LerpTerm(Op):
    """Part of a `lerp` between floats. Halide fixes no formula for that, even under StrictFloat."""

    __slots__ = ()


class ClampSide(Op):
    """The `min` or the `max` of a `clamp`. Its second operand is the limit."""

    __slots__ = ()


def _op(name: str, *args: Node, kind: type[Op] = Op) -> Node:
    typing = OPERATORS[name].typing
    assert typing
    return kind(typing(*[arg.type for arg in args]), args, name)


def _cast(type_: ScalarType, value: Node) -> Node:
    return value if value.type is type_ else Op(type_, (value,), "cast")


def _repeat_edge(x: Node, low: Node, extent: Node) -> Node:
    last = _op("add", low, _op("sub", extent, _ONE))
    return _op("max", low, _op("min", last, x))


def _repeat_image(x: Node, low: Node, extent: Node) -> Node:
    return _op("add", low, _op("mod", _op("sub", x, low), extent))


def _mirrored(x: Node, low: Node, extent: Node, tile_size: Node) -> Node:
    """The axis is cut into tiles, and every other one runs backwards from the last pixel."""
    offset = _op("sub", x, low)
    forwards = _op("mod", offset, tile_size)
    backwards = _op("sub", _op("sub", extent, _ONE), forwards)
    is_even_tile = _op("eq", _op("mod", _op("div", offset, tile_size), _TWO), _ZERO)
    return _op("add", low, _op("select", is_even_tile, forwards, backwards))


def _constant_exterior(inside: Node, outside: Node, *edges: Node) -> Node:
    tests: list[Node] = [Const(BOOL, 1)]
    for x, low, extent in zip(edges[::3], edges[1::3], edges[2::3], strict=True):
        tests += [_op("le", low, x), _op("lt", _op("sub", x, low), extent)]
    return _op("select", reduce(lambda a, b: _op("and", a, b), tests), inside, outside)


_BOUNDARY_CONDITIONS: dict[str, Callable[..., Node]] = {
    "repeat_edge": _repeat_edge,
    "repeat_image": _repeat_image,
    "mirror_image": lambda x, low, extent: _mirrored(x, low, extent, extent),
    "mirror_interior": lambda x, low, extent: _mirrored(x, low, extent, _op("sub", extent, _ONE)),
    "constant_exterior": _constant_exterior,
}


def _float_lerp(zero: Node, one: Node, weight: Node) -> Node:
    """An unsigned weight is a fraction of its type's largest value."""
    term = partial(_op, kind=LerpTerm)
    if not weight.type.is_float:
        wide = F64 if weight.type.bits >= 32 or zero.type is F64 else F32
        weight = term("div", _cast(wide, weight), Const(wide, float(weight.type.max)))
    weight = _cast(zero.type, weight)
    return term("add", term("mul", zero, term("sub", Const(zero.type, 1.0), weight)), term("mul", one, weight))


def _float_mod(dividend: Node, divisor: Node) -> Node:
    """The 16-bit floats compute it in float32."""
    a, b = (_cast(F64 if each.type is F64 else F32, each) for each in (dividend, divisor))
    return _cast(dividend.type, _op("sub", a, _op("mul", b, _op("floor", _op("div", a, b)))))


def in_primitives(node: Node) -> Node:
    """One node, whose operands are already primitive. Only `strict_float` is left of the hints."""
    if not isinstance(node, Op):
        return node
    if node.name in _BOUNDARY_CONDITIONS:
        return _BOUNDARY_CONDITIONS[node.name](*node.args[1:])
    if Trait.HINT in OPERATORS[node.name].traits and node.name != "strict_float":
        return node.args[0]
    match node.name:
        case "clamp":
            _, value, low, high = node.args
            capped = ClampSide(node.type, (value, high), "min", node.source)
            return ClampSide(node.type, (capped, low), "max", node.source)
        case "lerp" if node.type.is_float:
            return _float_lerp(*node.args)
        case "mod" if node.type.is_float:
            return _float_mod(*node.args)
        case "absd" if node.type.is_float:
            return _op("abs", _op("sub", *node.args))
        case "widening_add" | "widening_sub" | "widening_mul" if node.type.is_float:
            return _op(node.name.removeprefix("widening_"), *[_cast(node.type, arg) for arg in node.args])
    return node


def definitions_of(function: Function) -> tuple[Definition, ...]:
    """For the Func of an inline reduction, they are written afresh from its term and its domain."""
    markers = [node for node in function.definitions[-1].nodes if isinstance(node, Op) and node.name in _STEPS]
    if not markers:
        return function.definitions
    start, update = function.definitions
    kind, [term] = markers[0].name, markers[0].args
    so_far = [Call(type_, update.args, function.symbol, index, None) for index, type_ in enumerate(function.types)]
    identity = {"add": 0, "mul": 1, "min": term.type.max, "lt": term.type.max}.get(_STEPS[kind], term.type.min)
    starts: list[Node] = [Const(term.type, float(identity) if term.type.is_float else identity)]
    steps: list[Node] = [Op(term.type, (so_far[0], term), _STEPS[kind], markers[0].source)]
    if kind in ("argmin", "argmax"):
        assert update.domain
        place = [ReductionVar(each.name, update.domain) for each in update.ranges]
        is_better = _op(_STEPS[kind], term, so_far[-1])
        starts = [_ZERO] * len(place) + starts
        steps = [_op("select", is_better, new, old) for new, old in zip([*place, term], so_far, strict=True)]
    return replace(start, values=tuple(starts)), replace(update, values=tuple(steps))
