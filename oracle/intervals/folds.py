"""Bounds for updates that add up their terms, or keep the least or the greatest."""

from collections.abc import Sequence

import numpy as np

from oracle.algorithm import Stage
from oracle.arrays import accumulations
from oracle.arrays.accumulations import Accumulation
from oracle.arrays.regions import Region
from oracle.arrays.stores import Stores, Writer
from oracle.arrays.tables import Gather, Table, Window
from oracle.arrays.values import Data, Lanes, Planes, Shape, Value, flat
from oracle.intervals.evaluate import IntervalEvaluator
from oracle.intervals.grids import Grid, grid_of
from oracle.intervals.stores import doubtful_stores
from oracle.intervals.subsets import distances_to
from oracle.intervals.values import FloatValue, Pending, as_float, bounds_in, only_where
from refhalide.ir.expr import Node


def has_bounds_of_its_own(folds: Sequence[Accumulation]) -> bool:
    return all(each.ufunc in (np.add, np.minimum, np.maximum) for each in folds)


def _bounds(value: Value, is_subtracted: bool = False) -> Planes:
    planes = bounds_in(value.planes())
    return {"below": planes["above"], "above": planes["below"]} if is_subtracted and "below" in planes else planes


def _plain(stores: Stores, count: int) -> Stores:
    return Stores(stores.lanes, stores.site, [Value(each.data, each.flaw) for each in stores.values[:count]])


class FoldWriter(Writer):
    """The array form folds the data. The terms' bounds are folded beside it, and a sum's rounding is charged last."""

    def __init__(
        self, evaluator: IntervalEvaluator, stage: Stage, table: Table, pure: Region, folds: Sequence[Accumulation]
    ) -> None:
        super().__init__(evaluator, stage, table, pure, prints=False)
        self._evaluator = evaluator
        self._folds = folds
        self._terms = [term for each in folds for term in each.terms]
        self._beside = Table(table.region, [{} for _ in folds])
        self._grains = [np.inf] * len(folds)
        carriers: set[Node] = {each.carry for each in folds}
        for node in stage.body:
            if carriers.intersection(node.args):
                carriers.add(node)
        evaluator.unbounded[stage] = carriers
        for index, (planes, beside) in enumerate(zip(table.elements, self._beside.elements, strict=True)):
            beside.update({name: planes.pop(name) for name in bounds_in(planes)})
            if self._rounds(index):
                beside["mass"] = FloatValue(planes["data"]).magnitude
                self._note_grid(index, grid_of(planes["data"]))

    def _rounds(self, index: int) -> bool:
        fold = self._folds[index]
        return fold.ufunc is np.add and fold.carry.type.is_float

    def _note_grid(self, index: int, grid: Grid | None) -> None:
        self._grains[index] = min(self._grains[index], grid.grain if grid else 0)

    def evaluate(self, lanes: Lanes, roots: Sequence[Node], is_trial: bool = False) -> Stores | None:
        self._allow_for_doubt(lanes)
        stores = super().evaluate(lanes, [*roots, *self._terms], is_trial)
        if stores is None:
            return None
        shape, terms = stores.lanes.shape, iter(stores.values[len(roots) :])
        where = self.elements_at(stores.site, shape)
        for index, fold in enumerate(self._folds):
            for is_subtracted, term in zip(fold.subtracted, terms, strict=False):
                planes = _bounds(term, is_subtracted)
                if self._rounds(index):
                    planes |= {"mass": as_float(term).magnitude, "adds": np.ones(1, np.float32)}
                    self._note_grid(index, as_float(term).grid)
                self._take(index, where, planes, shape)
        return _plain(stores, len(roots))

    def _take(self, index: int, where: Gather | Window, planes: Planes, shape: Shape) -> None:
        combine = np.add if self._folds[index].ufunc is np.add else np.maximum
        for name, data in planes.items():
            plane = self._beside.plane(index, name, data.dtype)
            if isinstance(where, Window):
                view = where.read(plane).reshape(shape)
                combine(view, data, out=view)
            else:
                combine.at(plane.reshape(-1), flat(where.positions, shape), flat(data, shape))

    def _allow_for_doubt(self, lanes: Lanes) -> None:
        """A term that may or may not reach a site moves a sum by its own size, and a minimum by any amount."""
        for positions, ends in doubtful_stores(self, self._evaluator, lanes, self._terms):
            terms = iter(ends)
            for index, fold in enumerate(self._folds):
                for _, term in zip(fold.terms, terms, strict=False):
                    sizes = distances_to(np.zeros(1, fold.carry.type.dtype), term)
                    size = np.max(list(sizes.values()), axis=0)
                    if fold.ufunc is not np.add:
                        size = np.full_like(size, np.inf)
                    self._take(index, Gather(positions), dict.fromkeys(sizes, size), positions.shape)

    def finish(self, region: Region) -> Table:
        for index, (planes, beside) in enumerate(zip(self.table.elements, self._beside.elements, strict=True)):
            planes.update(bounds_in(beside))
            if "adds" in beside:
                self._charge(index, planes, beside["mass"], beside["adds"])
        return super().finish(region)

    def _charge(self, index: int, planes: Planes, mass: Data, adds: Data) -> None:
        type_, most = self._folds[index].carry.type, float(adds.max())
        is_exact = Grid(self._grains[index], float(mass.max())).fits(type_)
        is_loose = self.stage.definition.values[index] in self._evaluator.reach.loose and not is_exact
        if is_loose or "radius" in planes:
            error = only_where(adds, Pending(type_, mass, int(most) if adds.min() == most else adds, 0, True).error())
            radius = planes.get("radius", np.zeros(1, mass.dtype))
            planes["radius"] = radius + (error if is_loose else only_where(radius, error))
            self._evaluator.sums[self.stage.func] = int(most)


def scan(writer: Writer, scans: Sequence[Accumulation], lanes: Lanes, width: int, is_loose: bool) -> bool:
    """As the array form's, for running sums. Each step is charged for the size of its own operands."""
    stores = writer.evaluate(lanes, [node for each in scans for node in (each.carry, *each.terms)])
    if stores is None or stores.lanes is not lanes:
        return False
    if not accumulations.scan_stores(writer, scans, _plain(stores, len(stores.values)), width):
        return False
    where, values = Gather(flat(writer.positions(stores.site), lanes.shape)), iter(stores.values)
    for index, each in enumerate(scans):
        start, terms = next(values), [next(values) for _ in each.terms]
        steps: Planes = {}
        for term, is_subtracted in zip(terms, each.subtracted, strict=True):
            for name, data in _bounds(term, is_subtracted).items():
                steps[name] = steps.get(name, 0) + flat(data, lanes.shape)
        for name, data in _bounds(start).items():
            steps.setdefault(name, np.zeros(lanes.size, data.dtype))[:width] += flat(data, lanes.shape)[:width]
        totals = {name: _running(data, width) for name, data in steps.items()}
        if each.carry.type.is_float:
            # The sum before a step is at most the sum after it and the terms.
            mass = FloatValue(writer.table.read(index, where)["data"]).magnitude
            mass = mass + 2 * sum(flat(as_float(term).magnitude, lanes.shape) for term in terms)
            error = Pending(each.carry.type, mass, len(terms), 0, True).error()
            radius = totals.get("radius", np.zeros(1, mass.dtype))
            totals["radius"] = radius + _running(error if is_loose else only_where(radius, error), width)
        for name, data in totals.items():
            where.write(writer.table.plane(index, name, data.dtype), data, where.positions.shape)
    return True


def _running(data: Data, width: int) -> Data:
    return np.cumsum(data.reshape(-1, width), axis=0, dtype=np.float64).reshape(-1).astype(data.dtype)
