"""The array form's driver: it plans from consumers to producers, computes the other way, and frees what is done."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from oracle.algorithm import Stage
from oracle.arrays.errors import OutOfMemory
from oracle.arrays.evaluate import Evaluator
from oracle.arrays.flaws import UNDEF_FLAW, Flaws
from oracle.arrays.planning import Demand, demands_of
from oracle.arrays.regions import Box, Region, covers, lanes_of, region_around
from oracle.arrays.spot_checks import SpotChecker
from oracle.arrays.steps import BLOCK, domain_of
from oracle.arrays.stores import Outgrown, Writer
from oracle.arrays.tables import Gather, Table, Window, elements_at
from oracle.arrays.updates import Update
from oracle.arrays.values import Lanes, Planes, Value
from oracle.undefined import Undefined
from refhalide.ir.expr import Call, FuncSymbol
from refhalide.ir.program import Request
from refhalide.support.limits import memory_limit


@dataclass(frozen=True)
class Plan:
    """The region of each stage of a Func, first to last, and the other Funcs that they read."""

    regions: Mapping[Stage, Region]
    producers: Sequence[FuncSymbol]


class Engine:
    """`report` is told, now and then, the share of the planned work that is done. It may raise to end the work."""

    def __init__(
        self,
        request: Request,
        stages: Mapping[FuncSymbol, Stage],
        flaws: Flaws,
        report: Callable[[float], object],
        prints: bool,
    ) -> None:
        self.tables: dict[FuncSymbol, Table] = {}
        self._request = request
        self._stages = stages
        self._report = report
        self._prints = prints
        self._evaluator = Evaluator(request, flaws, self._find)
        self._checker = SpotChecker(request, stages, self.tables)
        self._ranges: dict[Stage, list[range] | Undefined] = {}
        # How many planned Funcs, and callers, have yet to read each table.
        self._readers: Counter[FuncSymbol] = Counter()
        self._unforeseen: dict[Stage, Demand] = defaultdict(Demand)
        self._planned = 1
        self._done = 0

    def compute(self, wanted: Mapping[FuncSymbol, Region]) -> None:
        """Leaves a table for each that covers its region."""
        self._readers.update(wanted.keys())
        self._solve({func: Demand([region], region.size) for func, region in wanted.items()})

    def _solve(self, wanted: Mapping[FuncSymbol, Demand]) -> None:
        demands: dict[FuncSymbol, Demand] = defaultdict(Demand, wanted)
        plans: dict[FuncSymbol, Plan] = {}
        for func in reversed(list(self._stages)):
            if not demands[func].regions:
                continue
            demand = demands[func].settled()
            if func in self.tables:
                held = self.tables[func].region
                if covers(held, demand.region):
                    continue
                demand = Demand([demand.region, held], demand.need + held.size).settled()
            plans[func] = self._plan(self._stages[func], demand, demands)
        for func, plan in reversed(plans.items()):
            try:
                self._fill(func, plan)
            except Outgrown as outgrown:
                self._grow(func, plan, outgrown)
            self._readers.subtract(plan.producers)
            for producer in plan.producers:
                if not self._readers[producer]:
                    self.tables.pop(producer, None)

    def _plan(self, last: Stage, wanted: Demand, demands: dict[FuncSymbol, Demand]) -> Plan:
        """Adds to `demands` what the Func reads."""
        chain = last.chain[::-1]
        calls = [node for stage in chain for node in stage.guard + stage.body if isinstance(node, Call)]
        producers = list(dict.fromkeys(call.func for call in calls if call.func is not last.func))
        self._readers.update(producers)
        regions = {}
        for stage in chain:
            regions[stage] = wanted.region
            domain = self._domain(stage)
            self._planned += wanted.region.projected(stage.pure_positions).size * domain.size * len(stage.body)
            found = demands_of(stage, wanted, domain, self._evaluator, lambda func, each: self._solve({func: each}))
            own = [wanted, found.pop(stage.func, Demand()), self._unforeseen[stage]]
            wanted = Demand(
                [region for each in own for region in each.regions], sum(each.need for each in own)
            ).settled()
            for func, demand in found.items():
                settled = demand.settled()
                demands[func].add(settled.region, settled.need)
        return Plan(dict(reversed(regions.items())), producers)

    def _grow(self, func: FuncSymbol, plan: Plan, outgrown: Outgrown) -> None:
        """Starts the Func again on a larger region."""
        held = self.tables.pop(func).region
        self._unforeseen[outgrown.stage].add(_with_margin(held, outgrown.indices), 2 * held.size)
        region = plan.regions[self._stages[func]]
        self._solve({func: Demand([region], region.size)})

    def _find(self, stage: Stage, node: Call, indices: Sequence[Value]) -> tuple[Table, Gather | Window]:
        table = self.tables.get(node.func)
        where = table and elements_at(table.region, indices)
        if table and where:
            return table, where
        if node.func is stage.func:
            raise Outgrown(stage, indices)
        region = _with_margin(table.region if table else None, indices)
        self._solve({node.func: Demand([region], region.size)})
        return self._find(stage, node, indices)

    def _fill(self, func: FuncSymbol, plan: Plan) -> None:
        for stage, region in plan.regions.items():
            if stage.before:
                self.tables[func] = self._update(stage, region)
            else:
                self.tables.pop(func, None)
                self.tables[func] = self._pure(stage, region)
        self.tables[func].seal()

    def _pure(self, stage: Stage, region: Region) -> Table:
        types = stage.function.types
        size = region.size * sum(type_.dtype.itemsize for type_ in types)
        if size + sum(table.bytes for table in self.tables.values()) > memory_limit():
            raise OutOfMemory(f"it needs {region.size:,} points of {stage.func.label} at once", stage.definition.source)
        table = Table.empty(region, types)
        for key, lanes in region.blocks(BLOCK):
            values, spoilers = self._evaluator.evaluate(stage.definition.values, stage, lanes, self._prints)
            for index, value in enumerate(values):
                planes = value.planes()
                if spoilers is not None:
                    planes["flaw"] = np.where(spoilers != 0, spoilers, planes.get("flaw", 0))
                if "flaw" in planes and self._request.supplied and stage.func in self._request.outputs:
                    self._show_through(stage.func, index, lanes, planes)
                for name, data in planes.items():
                    table.plane(index, name, data.dtype)[key] = data
            self._tick(stage, lanes.size)
        self._check(stage, table)
        return table

    def _check(self, stage: Stage, table: Table) -> None:
        self._checker.check_pure(stage, table)

    def _show_through(self, func: FuncSymbol, index: int, lanes: Lanes, planes: Planes) -> None:
        """An output that is not stored to keeps what the caller put there."""
        array = self._request.outputs[func][index]
        box = Box(array.mins, array.data.shape)
        if where := elements_at(box, box.clipped(lanes.variables)):
            is_kept = (planes["flaw"] == UNDEF_FLAW) & box.inside(lanes.variables)
            planes["data"] = np.where(is_kept, where.read(array.data.T), planes["data"])
            planes["flaw"] = np.where(is_kept, 0, planes["flaw"])

    def _update(self, stage: Stage, region: Region) -> Table:
        pure, ranges = region.projected(stage.pure_positions), self._ranges[stage]
        if not isinstance(ranges, Undefined):
            return self._run_update(stage, pure, ranges).finish(region)
        writer = Writer(self._evaluator, stage, self.tables[stage.func], pure, self._prints)
        failure = self._evaluator.flaws.mark(ranges.severity, np.ones(1, bool), lambda _: ranges.error or Exception())
        writer.fail(lanes_of(pure), failure)
        return writer.finish(region)

    def _run_update(self, stage: Stage, pure: Region, ranges: Sequence[range]) -> Writer:
        writer = Writer(self._evaluator, stage, self.tables[stage.func], pure, self._prints)
        domain = domain_of(ranges)
        update = Update(writer, domain, lambda count: self._tick(stage, count))
        checked = self._checker.check_update(writer, ranges, lambda count: update.run(0, count))
        update.run(checked, domain.size)
        return writer

    def _domain(self, stage: Stage) -> Box:
        """It has no points if its ends are undefined."""
        if stage not in self._ranges:
            self._ranges[stage] = self._checker.ranges(stage)
        ranges = self._ranges[stage]
        return domain_of([range(0)] if isinstance(ranges, Undefined) else ranges)

    def _tick(self, stage: Stage, lanes: int) -> None:
        self._done += lanes * len(stage.body)
        self._report(min(1, self._done / self._planned))


def _with_margin(held: Region | None, indices: Sequence[Value]) -> Region:
    """Around points that were not foreseen. More will follow, so each side that they pass grows by as much again."""
    asked = region_around(indices, held.size if held else 1)
    if not isinstance(held, Box) or not isinstance(asked, Box):
        return asked
    mins, extents = [], []
    for low, extent, held_low, held_extent in zip(asked.mins, asked.extents, held.mins, held.extents, strict=True):
        end = low + extent + (held_extent if low + extent > held_low + held_extent else 0)
        mins.append(max(-(2**31), low - held_extent if low < held_low else low))
        extents.append(min(2**31, end) - mins[-1])
    return Box(tuple(mins), tuple(extents))
