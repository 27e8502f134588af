"""Expressions that have one value for a whole run, such as a constraint or the condition of a specialization."""

from collections.abc import Callable

from oracle.algorithm import given_value, primitive
from oracle.operations import apply
from oracle.undefined import NoValue
from refhalide.ir.expr import BufferField, Const, Load, Node, Op, ParamValue, postorder
from refhalide.ir.program import Request
from refhalide.ir.types import Scalar

# The value of a Param, of a buffer's field, or of an input at a point. None if it is not known.
Lookup = Callable[[ParamValue | BufferField | Load, tuple[int, ...]], Scalar | None]


def fixed_value(root: Node, look_up: Lookup) -> Scalar | None:
    """None if it is undefined, or depends on a variable, a Func or something that is not known."""
    values: dict[Node, Scalar] = {}
    [root] = primitive([root])
    for node in postorder([root]):
        operands = [values[arg] for arg in node.args]
        value = None
        if isinstance(node, Const):
            value = node.value
        elif isinstance(node, ParamValue | BufferField | Load):
            value = look_up(node, tuple(map(int, operands)))
        elif isinstance(node, Op) and node.name != "undef":
            try:
                value = apply(node, operands)
            except NoValue:
                return None
        if value is None:
            return None
        values[node] = value
    return values[root]


def values_in(request: Request) -> Lookup:
    def look_up(node: ParamValue | BufferField | Load, point: tuple[int, ...]) -> Scalar | None:
        if not isinstance(node, Load):
            return given_value(node, request)
        array = request.inputs[node.image]
        offsets = tuple(index - low for index, low in zip(point, array.mins, strict=True))
        is_inside = all(0 <= offset < extent for offset, extent in zip(offsets, array.data.shape, strict=True))
        return array.data.item(offsets) if is_inside else None

    return look_up
