"""One update's effect on its Func's table, for lanes that do not depend on each other."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oracle.algorithm import Stage
from oracle.arrays.evaluate import Evaluator
from oracle.arrays.flaws import UNDEF_FLAW, traps_in
from oracle.arrays.regions import Region, lanes_of
from oracle.arrays.tables import Gather, Table, Window, elements_at
from oracle.arrays.values import Data, Lanes, Planes, Shape, Value, combined, flat, selected
from oracle.undefined import Severity, undef_decides
from refhalide.ir.expr import Node


class Outgrown(Exception):
    """An update reached points of its own Func that no plan could foresee, since its own values chose them."""

    def __init__(self, stage: Stage, indices: Sequence[Value]) -> None:
        self.stage = stage
        self.indices = indices


@dataclass(frozen=True)
class Stores:
    """The lanes that store, where, and the values that were asked for."""

    lanes: Lanes
    site: Sequence[Value]
    values: Sequence[Value]


class Writer:
    """`pure` has the values of the pure variables. A failure spoils every point that has its lane's."""

    def __init__(self, evaluator: Evaluator, stage: Stage, table: Table, pure: Region, prints: bool) -> None:
        self.evaluator = evaluator
        self.stage = stage
        self.table = table
        self.pure = pure
        self.failures: Data | None = None
        self._prints = prints
        self._traps = [traps_in(planes.get("flaw")) for planes in table.elements]

    @property
    def has_traps(self) -> bool:
        """Whether an earlier stage left any in the table."""
        return any(traps is not None for traps in self._traps)

    def apply(self, lanes: Lanes) -> None:
        """Every lane reads before any writes. Where two write one site, the later wins."""
        stores = self.evaluate(lanes, self.stage.definition.values)
        if stores is None:
            return
        shape = stores.lanes.shape
        values = [value.planes() for value in stores.values]
        if len(values) > 1:
            # They may be views of what is about to be written.
            values = [{name: data.copy() for name, data in planes.items()} for planes in values]
        where = self.elements_at(stores.site, shape)
        for index, planes in enumerate(values):
            if "flaw" in planes and (planes["flaw"] == UNDEF_FLAW).any():
                self._write_defined(index, stores, planes)
            else:
                self.table.write(index, where, planes, shape)

    def _write_defined(self, index: int, stores: Stores, planes: Planes) -> None:
        shape = stores.lanes.shape
        which = np.flatnonzero(flat(planes["flaw"], shape) != UNDEF_FLAW)
        where = Gather(flat(self.positions(stores.site), shape)[which])
        self.table.write(index, where, {name: flat(data, shape)[which] for name, data in planes.items()}, which.shape)

    def evaluate(self, lanes: Lanes, roots: Sequence[Node], is_trial: bool = False) -> Stores | None:
        """None if no lane stores. A trial neither prints nor records a failure."""
        definition, prints = self.stage.definition, self._prints and not is_trial
        if definition.predicate:
            [test], spoilers = self.evaluator.evaluate((definition.predicate,), self.stage, lanes, prints)
            failures = _first_of(spoilers, self._undecided(test.flaw, lanes.shape))
            runs = test.data if failures is None else test.data & (failures == 0)
            if failures is not None and not is_trial:
                self.fail(lanes, failures)
            if not runs.any():
                return None
            lanes = lanes if runs.all() else lanes.where(runs)
        rank = len(definition.args)
        values, spoilers = self.evaluator.evaluate((*definition.args, *roots), self.stage, lanes, prints)
        failures = _first_of(spoilers, combined(index.flaw for index in values[:rank]))
        if failures is not None and failures.any():
            if not is_trial:
                self.fail(lanes, np.where(failures == UNDEF_FLAW, 0, failures))
            which = np.flatnonzero(flat(failures, lanes.shape) == 0)
            if not which.size:
                return None
            kept = [
                {name: selected(data, lanes.shape, which) for name, data in each.planes().items()} for each in values
            ]
            lanes, values = lanes.at(which), list(map(self.evaluator.value_from, kept))
        return Stores(lanes, values[:rank], values[rank:])

    def _undecided(self, flaw: Data | None, shape: Shape) -> Data | None:
        if flaw is None or not (flaw == UNDEF_FLAW).any():
            return flaw
        is_undef = np.broadcast_to(flaw == UNDEF_FLAW, shape)
        errors = self.evaluator.flaws.mark(Severity.ERROR, is_undef, lambda _: undef_decides(self.stage))
        return np.where(is_undef, errors, flaw)

    def elements_at(self, indices: Sequence[Value], to_write: Shape | None = None) -> Gather | Window:
        where = elements_at(self.table.region, indices, to_write)
        if where is None:
            raise Outgrown(self.stage, indices)
        return where

    def positions(self, indices: Sequence[Value]) -> Data:
        positions = self.table.region.locate(indices)
        if positions is None:
            raise Outgrown(self.stage, indices)
        return positions

    def fail(self, lanes: Lanes, failures: Data) -> None:
        if self.failures is None:
            self.failures = np.zeros(self.pure.size, np.int64)
        slices = self.pure.locate(lanes.variables[: len(self.stage.pure_positions)])
        assert slices is not None
        np.maximum.at(self.failures, flat(slices, lanes.shape), flat(failures, lanes.shape))

    def finish(self, region: Region) -> Table:
        """The table over the points that are needed of this stage."""
        for index, traps in enumerate(self._traps):
            if traps is not None:
                np.copyto(self.table.elements[index]["flaw"], traps, where=traps != 0)
        table = self.table.cropped(region)
        if self.failures is not None:
            point = lanes_of(region).variables
            failures = self.failures[self.pure.locate([point[position] for position in self.stage.pure_positions])]
            for index in range(len(table.elements)):
                flaw = table.plane(index, "flaw", np.int64)
                flaw[...] = combined([_first_of(failures, flaw), traps_in(flaw)])
        return table


def _first_of(flaw: Data | None, otherwise: Data | None) -> Data | None:
    if flaw is None or otherwise is None:
        return otherwise if flaw is None else flaw
    return np.where(flaw != 0, flaw, otherwise)
