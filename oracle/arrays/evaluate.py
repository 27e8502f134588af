"""The array form: the value of each node of one definition in many lanes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from oracle import operations as pixel
from oracle.algorithm import Stage, given_value
from oracle.arrays.errors import FormsDisagree
from oracle.arrays.flaws import UNDEF_FLAW, Flaws, traps_in
from oracle.arrays.operations import apply, chosen
from oracle.arrays.regions import Box
from oracle.arrays.tables import Gather, Table, Window, elements_at
from oracle.arrays.values import Data, Lanes, Mask, Planes, Shape, Span, Value, combined, usable_indices
from oracle.undefined import NoValue, Severity, blame, left_undef, outside, severity_of
from refhalide.ir.expr import Call, ImageSymbol, Load, Node, Op, ReductionVar, Var, postorder
from refhalide.ir.printing import show
from refhalide.ir.program import Request

# Where a call, made by a stage, finds the values at some indices.
Finder = Callable[[Stage, Call, Sequence[Value]], tuple[Table, Gather | Window]]
_NO_FLAW = np.zeros(1, np.int64)


@dataclass
class Batch:
    """One evaluation. `spoilers` has the flaws that spoil a lane's whole definition, as in the pixel form."""

    stage: Stage
    lanes: Lanes
    prints: bool
    spoilers: Data | None = None
    values: dict[Node, Value] = field(default_factory=dict)


class Evaluator:
    def __init__(self, request: Request, flaws: Flaws, find: Finder) -> None:
        self.request = request
        self.flaws = flaws
        self._find = find
        self._given: dict[Node, Value] = {}
        self._inputs: dict[ImageSymbol, Table] = {}
        self._orders: dict[tuple[Node, ...], list[tuple[Node, list[Node]]]] = {}

    def evaluate(
        self, roots: tuple[Node, ...], stage: Stage, lanes: Lanes, prints: bool = False
    ) -> tuple[list[Value], Data | None]:
        """The roots' values, and the spoilers."""
        batch = Batch(stage, lanes, prints)
        values = batch.values
        for node, dead in self._order(roots):
            values[node] = self.value_of(node, [values[arg] for arg in node.args], batch)
            for each in dead:
                del values[each]
        return [values[root] for root in roots], batch.spoilers

    def _order(self, roots: tuple[Node, ...]) -> list[tuple[Node, list[Node]]]:
        """Each node, with the operands that nothing needs after it."""
        if roots not in self._orders:
            dead: dict[Node, list[Node]] = {node: [] for node in postorder(roots)}
            for operand, last_user in {arg: node for node in dead for arg in node.args}.items():
                if operand not in roots:
                    dead[last_user].append(operand)
            self._orders[roots] = list(dead.items())
        return self._orders[roots]

    def value_of(self, node: Node, operands: Sequence[Value], batch: Batch) -> Value:
        match node:
            case Op(name="undef"):
                return Value(np.zeros(1, node.type.dtype), np.array([UNDEF_FLAW]))
            case Op():
                return self._operate(node, operands, batch)
            case Var() | ReductionVar():
                return batch.lanes.variables[batch.stage.variables.index(node.name)]
            case Call() | Load():
                return self._read(node, operands, batch)
        if node not in self._given:
            self._given[node] = Value(np.array([given_value(node, self.request)], node.type.dtype))
        return self._given[node]

    def value_from(self, planes: Planes, span: Span | None = None) -> Value:
        """A value as it was stored."""
        return Value(planes["data"], planes.get("flaw"), span)

    def alternatives(self, indices: Sequence[Value]) -> Sequence[Value] | None:
        """Other points that a read at these indices needs."""
        return None

    def _operate(self, node: Op, operands: Sequence[Value], batch: Batch) -> Value:
        data, invalid, span = apply(node, operands)
        flaw = combined(operand.flaw for operand in operands)
        if flaw is not None and node.name in ("select", "mux"):
            selector, *arms = operands
            flaw = chosen(node.name, selector.data, [_NO_FLAW if arm.flaw is None else arm.flaw for arm in arms])
            if selector.flaw is not None:
                flaw = np.where(selector.flaw != 0, selector.flaw, flaw)
        if invalid is not None:
            flaw = self._fail(node, invalid, flaw, batch, lambda lane: _reason(node, batch.lanes.items(operands, lane)))
        if node.name == "print" and batch.prints:
            is_shown = operands[0].data if flaw is None else operands[0].data & (flaw == 0)
            for lane in np.argwhere(np.broadcast_to(is_shown, batch.lanes.shape)):
                print(pixel.message(node, batch.lanes.items(operands, tuple(lane))))
        return Value(data, flaw, span)

    def _read(self, node: Call | Load, operands: Sequence[Value], batch: Batch) -> Value:
        flaw = combined(operand.flaw for operand in operands)
        indices = usable_indices(operands)
        if indices is None:
            return Value(np.zeros(1, node.type.dtype), flaw)
        if isinstance(node, Load):
            return self._load(node, indices, flaw, batch)
        table, where = self._find(batch.stage, node, indices)
        value = self.value_from(table.read(node.index, where), table.spans[node.index])
        if value.flaw is not None:
            stored = value.flaw if flaw is None else np.where(flaw != 0, 0, value.flaw)
            is_undef = stored == UNDEF_FLAW
            batch.spoilers = combined([batch.spoilers, traps_in(stored)])
            flaw = combined([flaw, np.where(is_undef, 0, stored)])
            flaw = self._fail(node, is_undef, flaw, batch, lambda at: left_undef(node, batch.lanes.items(indices, at)))
        value.flaw = flaw if flaw is not None and flaw.any() else None
        return value

    def _load(self, node: Load, indices: Sequence[Value], flaw: Data | None, batch: Batch) -> Value:
        table, array = self._input(node), self.request.inputs[node.image]
        box = table.region.hull
        where = elements_at(box, indices)
        if where is None:

            def reason(lane: Shape) -> str:
                return outside(node, batch.lanes.items(indices, lane), array.region)

            flaw = self._fail(node, ~box.inside(indices), flaw, batch, reason)
            where = elements_at(box, box.clipped(indices))
        if where is None:
            return Value(np.zeros(1, node.type.dtype), flaw)
        value = self.value_from(table.read(0, where), table.spans[0])
        value.flaw = flaw
        return value

    def _input(self, node: Load) -> Table:
        if node.image not in self._inputs:
            array = self.request.inputs[node.image]
            data = np.ascontiguousarray(array.data.T, node.type.dtype)
            self._inputs[node.image] = Table(Box(array.mins, array.data.shape), [{"data": data}])
        return self._inputs[node.image]

    def _fail(
        self, node: Node, invalid: Mask, flaw: Data | None, batch: Batch, reason: Callable[[Shape], str]
    ) -> Data | None:
        """Adds to `flaw` the lanes in which the node fails, though its operands are defined."""
        if flaw is not None:
            invalid = invalid & (flaw == 0)
        if not invalid.any():
            return flaw
        lanes, severity = batch.lanes, severity_of(node)
        new = self.flaws.mark(
            severity,
            np.broadcast_to(invalid, lanes.shape),
            lambda lane: blame(batch.stage, lanes.items(lanes.variables, lane), node, reason(lane)),
        )
        if severity is Severity.TRAP or isinstance(node, Load):
            batch.spoilers = combined([batch.spoilers, new])
        return combined([flaw, new])


def _reason(node: Op, operands: Sequence[int | float]) -> str:
    """The pixel form has the words."""
    try:
        value = pixel.apply(node, operands)
    except NoValue as reason:
        return str(reason)
    raise FormsDisagree(f"{show(node)} of {operands} is {value} in the pixel form, and undefined in the array form")
