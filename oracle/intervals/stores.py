"""Stores that may or may not happen, or may go elsewhere, since a float decides their predicate or their site."""

from collections.abc import Iterator, Sequence

import numpy as np

from oracle.algorithm import Stage
from oracle.arrays.regions import Region
from oracle.arrays.stores import Writer
from oracle.arrays.tables import Gather, Table
from oracle.arrays.values import Data, Lanes
from oracle.intervals.evaluate import IntervalEvaluator
from oracle.intervals.subsets import Combinations, Ends, Subset, anything, distances_to
from oracle.intervals.values import in_doubt
from refhalide.ir.expr import Node


def doubtful_stores(
    writer: Writer, evaluator: IntervalEvaluator, lanes: Lanes, roots: Sequence[Node]
) -> Iterator[tuple[Data, list[Ends]]]:
    """The positions that such stores may reach, and the ends of the roots at each."""
    stage = writer.stage
    predicate, site = stage.definition.predicate, stage.definition.args
    deciders = tuple(node for node in (predicate, *site) if node and evaluator.reach.reaches(node))
    if not deciders or (mask := in_doubt(evaluator.evaluate(deciders, stage, lanes)[0])) is None:
        return
    some = lanes.where(mask)
    if predicate:
        [test], _ = evaluator.evaluate((predicate,), stage, some)
        some = some.where(Subset.where(np.ones(some.shape, bool)).ends(test)[1])
    if not some.size:
        return
    every = Subset.where(np.ones(some.shape, bool))
    values, _ = evaluator.evaluate((*site, *roots), stage, some)
    if not site:
        yield np.zeros(some.size, np.intp), [every.ends(each) for each in values]
        return
    sites = Combinations.within([every.ends(each) for each in values[: len(site)]])
    if sites.owners.size:
        ends = [every.ends(each) for each in values[len(site) :]]
        yield writer.positions(sites.choices), [(low[sites.owners], high[sites.owners]) for low, high in ends]
    if not sites.is_listed.all():
        count = writer.table.region.size
        yield np.arange(count), [anything(root.type.dtype, count) for root in roots]


class DoubtingWriter(Writer):
    """Where a store is in doubt, the interval holds both what was there and what may be stored."""

    def __init__(self, evaluator: IntervalEvaluator, stage: Stage, table: Table, pure: Region) -> None:
        super().__init__(evaluator, stage, table, pure, prints=False)
        self._evaluator = evaluator

    def has_doubts(self, lanes: Lanes) -> bool:
        return any(doubtful_stores(self, self._evaluator, lanes, ()))

    def apply(self, lanes: Lanes) -> None:
        possible: list[tuple[int, Data, Ends]] = []
        for positions, stored in doubtful_stores(self, self._evaluator, lanes, self.stage.definition.values):
            every = Subset.where(np.ones(positions.shape, bool))
            for index, ends in enumerate(stored):
                earlier = self.evaluator.value_from(self.table.read(index, Gather(positions)))
                possible += [(index, positions, ends), (index, positions, every.ends(earlier))]
        super().apply(lanes)
        for index, positions, ends in possible:
            data = self.table.elements[index]["data"].take(positions)
            for name, distances in distances_to(data, ends).items():
                np.maximum.at(self.table.plane(index, name, distances.dtype).reshape(-1), positions, distances)
