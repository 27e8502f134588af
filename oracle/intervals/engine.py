"""The array form's driver, set to carry bounds through every stage."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from oracle.algorithm import Stage
from oracle.arrays import accumulations
from oracle.arrays.engine import Engine, Plan
from oracle.arrays.flaws import Flaws
from oracle.arrays.regions import Box, Region
from oracle.arrays.steps import BLOCK, Steps, domain_of
from oracle.arrays.stores import Writer
from oracle.arrays.tables import Table
from oracle.arrays.updates import Update
from oracle.arrays.values import Lanes
from oracle.intervals import folds
from oracle.intervals.evaluate import IntervalEvaluator
from oracle.intervals.leeway import Leeway, Reach
from oracle.intervals.recurrences import RecurrenceWriter
from oracle.intervals.shapes import Shapes
from oracle.intervals.stores import DoubtingWriter
from oracle.intervals.values import in_doubt
from oracle.intervals.widths import Widths
from refhalide.ir.expr import Call, FuncSymbol
from refhalide.ir.program import Request


class IntervalEngine(Engine):
    def __init__(
        self,
        leeway: Leeway,
        widths: Widths,
        chance: np.random.Generator | None,
        request: Request,
        stages: Mapping[FuncSymbol, Stage],
        flaws: Flaws,
        report: Callable[[float], object],
        prints: bool,
    ) -> None:
        super().__init__(request, stages, flaws, report, prints=False)
        self._reach = Reach(stages, leeway)
        self._widths = widths
        self._bounding = IntervalEvaluator(
            request, flaws, self._find, self.tables, self._reach, Shapes(request, stages), chance
        )
        self._evaluator = self._bounding

    def _fill(self, func: FuncSymbol, plan: Plan) -> None:
        super()._fill(func, plan)
        self._widths.note(func, self.tables[func], plan.producers)

    def _check(self, stage: Stage, table: Table) -> None:
        """The array form has held these values to the pixel form's."""

    def _run_update(self, stage: Stage, pure: Region, ranges: Sequence[range]) -> Writer:
        evaluator, table, domain = self._bounding, self.tables[stage.func], domain_of(ranges)
        definition = stage.definition
        if not any(self._reach.elements[stage.func, index] for index in range(len(definition.values))):
            return super()._run_update(stage, pure, ranges)

        def tick(count: int) -> None:
            self._tick(stage, count)

        reads = accumulations.own_reads(stage, stage.guard + stage.body)
        is_steered = self._reach.reaches(definition.predicate, *definition.args, *[a for r in reads for a in r.args])
        float_reads = [read for read in dict.fromkeys(reads) if read.type.is_float]
        as_fold = accumulations.as_fold(stage)
        writer: Writer
        if as_fold and folds.has_bounds_of_its_own(as_fold):
            writer = folds.FoldWriter(evaluator, stage, table, pure, as_fold)
            Update(writer, domain, tick).run(0, domain.size)
        elif domain.size > 1 and not is_steered and _is_coupled(stage, float_reads):
            writer = RecurrenceWriter(evaluator, stage, table, pure, float_reads)
            _step_by_step(writer, domain, tick)
        else:
            writer = DoubtingWriter(evaluator, stage, table, pure)
            update = _BoundedUpdate(writer, domain, tick, definition.values[0] in self._reach.loose)
            (update.run_steered if is_steered else update.run)(0, domain.size)
        return writer

    def _update(self, stage: Stage, region: Region) -> Table:
        table = super()._update(stage, region)
        if in_doubt(self._bounding.evaluate(stage.ends, stage, Lanes([], (1,)))[0]) is not None:
            # The number of steps is itself in doubt.
            for index, type_ in enumerate(stage.function.types):
                for name in ["radius"] if type_.is_float else ["below", "above"]:
                    table.plane(index, name, np.promote_types(type_.dtype, "f4") if type_.is_float else "f4").fill(
                        np.inf
                    )
        return table


def _is_coupled(stage: Stage, reads: Sequence[Call]) -> bool:
    """Whether it reads more than one value that earlier steps may have stored."""
    has_moving_site = len(stage.pure_positions) < len(stage.definition.args)
    return sum(not (has_moving_site and read.args == stage.definition.args) for read in reads) > 1


def _step_by_step(writer: RecurrenceWriter, domain: Box, tick: Callable[[int], None]) -> None:
    for _, pure in writer.pure.blocks(BLOCK):
        writer.restart()
        steps = Steps(domain, pure)
        for step in range(domain.size):
            writer.apply(steps.lanes(step, step + 1))
            tick(steps.width)


class _BoundedUpdate(Update):
    """Of the ways to run many steps at once, it keeps those that carry bounds."""

    def __init__(self, writer: DoubtingWriter, domain: Box, tick: Callable[[int], None], is_loose: bool) -> None:
        super().__init__(writer, domain, tick)
        self._doubting = writer
        self._is_loose = is_loose
        self._folds = None
        if self._scans and any(each.ufunc is not np.add for each in self._scans):
            self._scans = None

    def run_steered(self, start: int, stop: int) -> None:
        """For an update in which a float decides a predicate or an address. A step that is in doubt runs alone."""
        for _, pure in self._writer.pure.blocks(BLOCK):
            steps = Steps(self._domain, pure)
            for batch in steps.batches(start, stop, 1 if self._reads_itself else BLOCK):
                self._in_halves(self._apply_if_certain, steps, *batch)

    def _apply_if_certain(self, lanes: Lanes) -> bool:
        is_certain = not self._doubting.has_doubts(lanes)
        if is_certain:
            self._writer.apply(lanes)
        return is_certain

    def _scan(self, width: int, lanes: Lanes) -> bool:
        assert self._scans
        return folds.scan(self._writer, self._scans, lanes, width, self._is_loose)
