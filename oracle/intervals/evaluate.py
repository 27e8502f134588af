"""The array form's evaluator, with a bound on every value that may differ from the oracle's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

import numpy as np

from oracle.algorithm import Stage
from oracle.arrays.evaluate import Batch, Evaluator, Finder
from oracle.arrays.flaws import Flaws
from oracle.arrays.tables import Table
from oracle.arrays.values import Data, Lanes, Mask, Planes, Span, Value, combined
from oracle.intervals import arithmetic, choices, functions, integers
from oracle.intervals.grids import LEAST_NORMAL, Grid, grid_of
from oracle.intervals.leeway import Reach
from oracle.intervals.shapes import Shapes
from oracle.intervals.sharing import Sharing
from oracle.intervals.subsets import Combinations, Subset, anything
from oracle.intervals.values import FloatValue, as_float, from_planes, in_doubt
from refhalide.ir.expr import Call, FuncSymbol, Load, Node, Op
from refhalide.ir.program import Request

# Roundings of one operand at the same boundaries, as by `floor` and a cast, go the same way.
Decision = tuple[Node, bool]


@dataclass
class Cases(Batch):
    """`doubts` collects the lanes in which each decision may go either way, and `sides` says which way it is to go."""

    doubts: dict[Decision, Mask] = field(default_factory=dict)
    sides: Mapping[Decision, Data] = field(default_factory=dict)


class IntervalEvaluator(Evaluator):
    """For the stage being run, the nodes in `unbounded` get no bound, and the errors of those `followed` get a name.

    `sums` has the number of terms that each Func has added up. Given `chance`, each float that a definition gives is
    moved to one end of its interval at random, and has no bound left.
    """

    def __init__(
        self,
        request: Request,
        flaws: Flaws,
        find: Finder,
        tables: Mapping[FuncSymbol, Table],
        reach: Reach,
        shapes: Shapes,
        chance: np.random.Generator | None,
    ) -> None:
        super().__init__(request, flaws, find)
        self.reach = reach
        self.unbounded: dict[Stage, set[Node]] = {}
        self.followed: dict[Stage, Sequence[Node]] = {}
        self.sums: dict[FuncSymbol, int] = {}
        self._tables = tables
        self._chance = chance
        self._shapes = shapes
        self._sharings: dict[tuple[Node, ...], Sharing] = {}
        self._leaves: dict[Node, Value] = {}
        self._grids: WeakKeyDictionary[Table, dict[int, Grid | None]] = WeakKeyDictionary()

    def evaluate(
        self, roots: tuple[Node, ...], stage: Stage, lanes: Lanes, prints: bool = False
    ) -> tuple[list[Value], Data | None]:
        if not self.reach.reaches(*roots):
            return super().evaluate(roots, stage, lanes)
        batch = Cases(stage, lanes, prints=False)
        values = self._run(roots, batch)
        if batch.doubts:
            values = self._case_by_case(roots, batch, values)
        if self._chance:
            values = [_at_one_end(each, lanes, self._chance) for each in values]
        return values, batch.spoilers

    def _run(self, roots: tuple[Node, ...], batch: Cases) -> list[Value]:
        if roots not in self._sharings:
            self._sharings[roots] = Sharing(roots, self.followed.get(batch.stage, ()))
        sharing, values = self._sharings[roots], batch.values
        unbounded = self.unbounded.get(batch.stage, ())
        for node, dead in self._order(roots):
            operands = [values[arg] for arg in node.args]
            value = self._leaves.get(node) or self.value_of(node, operands, batch)
            if node in self.reach.causes and node not in unbounded:
                value = self._bounded(node, value, operands, batch, sharing)
            values[node] = sharing.passed_on(node, value) if isinstance(value, FloatValue) else value
            for each in dead:
                del values[each]
        return [values[root] for root in roots]

    def _case_by_case(self, roots: tuple[Node, ...], batch: Cases, values: Sequence[Value]) -> list[Value]:
        """Tries each way in which the decisions may go. So an index and its fraction are seen to move together."""
        masks = [np.broadcast_to(mask, batch.lanes.shape) for mask in batch.doubts.values()]
        lanes = Subset.where(np.any(masks, axis=0))
        cases = Combinations.within([(np.zeros(lanes.which.size, bool), lanes.take(mask)) for mask in masks])
        if not cases.owners.size:
            return list(values)
        sides = {decision: side.data for decision, side in zip(batch.doubts, cases.choices, strict=True)}
        again = Cases(batch.stage, batch.lanes.at(lanes.which[cases.owners]), prints=False, sides=sides)
        found = []
        for value, each in zip(values, self._run(roots, again), strict=True):
            if in_doubt([value]) is not None:
                value = lanes.narrowed(value, cases.hull(cases.ends(each), value.data.dtype, _defined(each, again)))
            found.append(value)
        return found

    def value_from(self, planes: Planes, span: Span | None = None) -> Value:
        return from_planes(planes) or super().value_from(planes, span)

    def alternatives(self, indices: Sequence[Value]) -> Sequence[Value] | None:
        if (mask := in_doubt(indices)) is None:
            return None
        lanes = Subset.where(mask, *indices)
        points = Combinations.within([lanes.ends(index) for index in indices])
        return points.choices if points.owners.size else None

    def _bounded(self, node: Node, result: Value, operands: Sequence[Value], batch: Cases, sharing: Sharing) -> Value:
        if isinstance(node, Call | Load):
            value = self._bounded_read(node, result, operands, batch)
        elif isinstance(node, Op) and node.name != "undef":
            value = self._bounded_operator(node, result, operands, batch, sharing)
        else:
            if node not in self._leaves:
                self._leaves[node] = self._given_float(node, result)
            return self._leaves[node]
        if node.type.is_float:
            value = as_float(value)
            value.is_nonnegative = node in self._shapes.nonnegative
            value.offset = self._shapes.constants[node].offset
        return value

    def _given_float(self, node: Node, result: Value) -> FloatValue:
        radius = _unreliable(node, result.data, allows_infinity=True)
        is_nonnegative = node in self._shapes.nonnegative
        return FloatValue(result.data, result.flaw, radius, grid=grid_of(result.data), is_nonnegative=is_nonnegative)

    def _bounded_operator(
        self, node: Op, result: Value, operands: Sequence[Value], batch: Cases, sharing: Sharing
    ) -> Value:
        is_loose = node in self.reach.loose
        if is_loose:
            operands = [_with_grid(each) if type(each) is Value else each for each in operands]
        match node.name:
            case "strict_float" | "unsafe_promise_clamped" | "print" | "require":
                passed = operands[node.name in ("print", "require")]
                if isinstance(passed, FloatValue):
                    return replace(passed.settled, flaw=result.flaw)
                return from_planes(passed.planes() | result.planes()) or result
            case "select" | "mux":
                return choices.select(node, result, operands[0], self._arms(node, operands[1:]))
            case "cast" | "saturating_cast" if node.type.is_float and not node.args[0].type.is_float:
                value = as_float(integers.bounded(node, result, operands))
                value.grid = Grid(1, max(map(abs, operands[0].measured)))
                return value if node.type.holds(node.args[0].type) else arithmetic.after_cast(node, value, is_loose)
            case _ if not node.args[0].type.is_float or node.name in ("reinterpret", "extract_bits", "concat_bits"):
                return integers.bounded(node, result, operands)
        a, *others = floats = list(map(as_float, operands))
        match node.name:
            case "add" | "sub":
                return arithmetic.add(node, result, a, others[0], is_loose)
            case "mul":
                return arithmetic.multiply(node, result, a, others[0], is_loose)
            case "div":
                return arithmetic.divide(node, result, a, others[0], is_loose)
            case "cast" | "saturating_cast" if node.type.is_float:
                return arithmetic.convert(node, result, a, is_loose)
            case "cast" | "saturating_cast" | "floor" | "ceil" | "trunc" | "round":
                return self._round(node, result, a, batch, sharing)
            case "abs":
                return FloatValue(result.data, result.flaw, a.spread, grid=a.grid)
            case "min" | "max":
                return choices.extremum(result, list(map(as_float, self._arms(node, floats))))
            case "eq" | "ne" | "lt" | "le" | "gt" | "ge":
                return choices.compare(result, a, others[0])
            case "is_nan" | "is_inf" | "is_finite":
                return choices.classify(node, result, a)
            case "random":
                return integers.bounded(node, result, operands)
        is_approximate = node in self.reach.approximate or (is_loose and node.name == "sqrt")
        return functions.bounded(node, result, floats, is_approximate, is_loose)

    def _arms(self, node: Op, arms: Sequence[Value]) -> Sequence[Value]:
        if node not in self.reach.loose:
            return arms
        return choices.with_folded_constants(node, list(map(as_float, arms)), self._shapes.constants[node])

    def _round(self, node: Op, result: Value, a: FloatValue, batch: Cases, sharing: Sharing) -> Value:
        value = choices.whole_number(node, result, a)
        lanes = choices.near_boundary(node, a)
        if lanes is None:
            return value
        decision = node.args[0], node.name == "round"
        if decision in batch.sides:
            lanes = Subset.where(np.ones(batch.lanes.shape, bool))
        low, high = choices.rounded_ends(node, lanes.ends(a))
        if decision in batch.sides:
            is_one_of_two = high.astype(np.float64) - low == 1
            data = np.where(is_one_of_two, np.where(batch.sides[decision], high, low), result.data)
            value = choices.whole_number(node, Value(data.astype(node.type.dtype), result.flaw), a)
            low, high = (np.where(is_one_of_two, data, each) for each in (low, high))
        elif node in sharing.shared or node.args[0] in sharing.shared:
            mask = np.zeros(lanes.shape, bool)
            mask.flat[lanes.which] = low != high
            if mask.any():
                batch.doubts[decision] = mask | batch.doubts.get(decision, False)
        return lanes.widened(value, (low, high))

    def _bounded_read(self, node: Call | Load, result: Value, indices: Sequence[Value], batch: Cases) -> Value:
        value = result
        if node in self.reach.loose:
            value = as_float(result)
            value.grid = self._grid(node, value, batch.stage)
            value.depth = self.sums.get(node.func, 0) if isinstance(node, Call) else 0
        if (mask := in_doubt(indices)) is None:
            return value
        lanes = Subset.where(mask, value, *indices)
        points = Combinations.within([lanes.ends(index) for index in indices])
        if not points.owners.size:
            return lanes.widened(value, anything(node.type.dtype, lanes.which.size))
        others = Batch(batch.stage, Lanes([], points.owners.shape), prints=False)
        found = self.value_of(node, points.choices, others)
        return lanes.widened(value, points.hull(points.ends(found), node.type.dtype, _defined(found, others)))

    def _grid(self, node: Call | Load, value: Value, stage: Stage) -> Grid | None:
        table = self._input(node) if isinstance(node, Load) else self._tables.get(node.func)
        if table is None or (isinstance(node, Call) and node.func is stage.func):
            return grid_of(value.data)
        index = node.index if isinstance(node, Call) else 0
        grids = self._grids.setdefault(table, {})
        if index not in grids:
            grids[index] = grid_of(table.elements[index]["data"])
        return grids[index]

    def _input(self, node: Load) -> Table:
        is_new = node.image not in self._inputs
        table = super()._input(node)
        if is_new and node.image in self.reach.loose_inputs:
            [planes] = table.elements
            if (radius := _unreliable(node, planes["data"], allows_infinity=False)) is not None:
                planes["radius"] = radius
        return table


def _at_one_end(value: Value, lanes: Lanes, chance: np.random.Generator) -> Value:
    if not isinstance(value, FloatValue) or value.spread is None:
        return value
    is_known = np.isfinite(value.spread)
    moved = value.data + np.where(is_known, value.spread, 0) * chance.choice(np.array([-1, 1], np.int8), lanes.shape)
    return FloatValue(moved.astype(value.data.dtype), value.flaw, None if is_known.all() else value.spread * ~is_known)


def _with_grid(value: Value) -> Value:
    """For a value that nothing has put in doubt."""
    return FloatValue(value.data, value.flaw, grid=grid_of(value.data)) if value.data.dtype.kind == "f" else value


def _defined(value: Value, batch: Batch) -> Mask | None:
    """Halide proves that its reads are within bounds, so a case that is undefined does not happen."""
    flaw = combined([value.flaw, batch.spoilers])
    return None if flaw is None else flaw == 0


def _unreliable(node: Node, data: Data, allows_infinity: bool) -> Data | None:
    """A radius for given floats. Fast math may read a denormal as zero, and assumes that nothing is NaN or infinite.

    A constant may be infinite all the same, as at the start of a search for a minimum.
    """
    size = FloatValue(data).magnitude
    is_unknown = np.isnan(size) if allows_infinity else ~np.isfinite(size)
    is_denormal = (size < LEAST_NORMAL[node.type]) & (size != 0)
    return np.where(is_unknown, np.nan, size * is_denormal) if (is_unknown | is_denormal).any() else None
