"""The pixel form: the value of each node of one definition at one point."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from oracle.algorithm import Point, Stage, given_value
from oracle.operations import apply
from oracle.undefined import UNDEF, NoValue, Severity, Undefined, blame, left_undef, outside, severity_of
from refhalide.ir.expr import Call, Load, Node, Op, ReductionVar, Var
from refhalide.ir.program import Array, Request

# The value that a call to a Func reads at a point.
Reader = Callable[[Call, Point], Any]


def evaluate(
    nodes: Sequence[Node], stage: Stage, variables: Sequence[int], request: Request, read: Reader
) -> tuple[dict[Node, Any], Undefined | None]:
    """`nodes` has operands before their users. As in Halide, all are evaluated, in both arms of a select.

    So a trap, or a read outside an input, spoils the whole definition wherever it stands. The worst such is returned
    beside the values.
    """
    values: dict[Node, Any] = {}
    spoilers: list[Undefined] = []
    for node in nodes:
        operands = tuple(values[arg] for arg in node.args)
        value: Any
        try:
            match node:
                case _ if undefined := worst(_used(node, operands)):
                    value = undefined
                case Var() | ReductionVar():
                    value = variables[stage.variables.index(node.name)]
                case Op(name="undef"):
                    value = UNDEF
                case Op():
                    value = apply(node, operands)
                case Load():
                    value = _load(node, request.inputs[node.image], operands)
                case Call():
                    value = read(node, operands)
                    if value is UNDEF:
                        raise NoValue(left_undef(node, operands))
                case _:
                    value = given_value(node, request)
        except NoValue as reason:
            value = Undefined(severity_of(node), blame(stage, variables, node, str(reason)))
            if isinstance(node, Load):
                spoilers.append(value)
        if is_trap(value):
            spoilers.append(value)
        values[node] = value
    return values, worst(spoilers)


def worst(values: Iterable[Any]) -> Undefined | None:
    """The first of the most severe, if any is undefined."""
    undefined = [value for value in values if isinstance(value, Undefined)]
    return max(undefined, key=lambda each: each.severity) if undefined else None


def is_trap(value: Any) -> bool:
    return isinstance(value, Undefined) and value.severity is Severity.TRAP


def _used(node: Node, operands: Sequence[Any]) -> Sequence[Any]:
    """A choice passes its chosen arm on, whether that is defined or not."""
    return operands[:1] if isinstance(node, Op) and node.name in ("select", "mux") else operands


def element_at(array: Array, point: Point) -> Any:
    """None outside the array."""
    offsets = tuple(coordinate - low for coordinate, low in zip(point, array.mins, strict=True))
    is_inside = all(0 <= offset < extent for offset, extent in zip(offsets, array.data.shape, strict=True))
    return array.data.item(offsets) if is_inside else None


def _load(node: Load, array: Array, point: Point) -> Any:
    value = element_at(array, point)
    if value is None:
        raise NoValue(outside(node, point, array.region))
    return value
