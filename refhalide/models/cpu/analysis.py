"""The model `cpu`: what it reports."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from refhalide.lower.banks import storage_order
from refhalide.lower.graph import Target
from refhalide.models.addresses import given, point_bytes
from refhalide.models.cpu.costs import Costs, StageCost
from refhalide.models.cpu.figures import Machine
from refhalide.models.evaluations import evaluations
from refhalide.models.iterations import Run
from refhalide.models.report import Analysis, Cache, table
from refhalide.support.wording import counted

_COLUMNS = "stage", "points", "operations", "lanes", "stride", "gathers", "working set", "allocations", "tasks", "ms"


@dataclass(frozen=True)
class Cpu(Machine):
    def analyse(self, run: Run, target: str) -> Analysis:
        costs = Costs(run, self)
        stages = [self._figures(costs, each) for each in costs.stages]
        names = costs.program.names
        computed = evaluations(costs.program, {each.stage: each.points for each in costs.stages})
        inlined = {names[func]: round(count) for func, count in computed.items() if func not in run.nest.funcs}
        headings: dict[str, float] = {}
        for each in costs.stages:
            headings |= {name: headings.get(name, 0) + ms for name, ms in each.by_heading(self).items()}
        total = costs.milliseconds
        shares = [f"{name} {ms / total:.0%}" for name, ms in headings.items() if ms > total / 200]
        sections = {
            "CPU model": table([_COLUMNS, *map(_row, stages)]),
            "Inlined": [f"{name} is worked out {counted(count, 'time')}." for name, count in inlined.items()],
            "Estimate": [
                f"About {show_ms(total)} ms on {counted(self.cores, 'core')}. This is an estimate, not a measurement.",
                f"Of that: {', '.join(shares) or 'nothing'}.",
            ],
        }
        data = {
            "estimated_ms": total,
            "estimated_ms_by_cost": headings,
            "operations": sum(each["operations"] for each in stages),
            "stages": stages,
            "inlined": inlined,
        }
        asides = {
            names[each.stage.function.symbol]: f"The model gives it {each.milliseconds(self) / total:.0%} of the time."
            for each in reversed(costs.stages)
            if total
        }
        return Analysis(sections, data, asides=asides, cache=self._first_cache(run))

    def _first_cache(self, run: Run) -> Cache:
        program = run.request.program
        orders: dict[Target, Sequence[int]] = {func: storage_order(program, func) for func in run.nest.funcs}
        orders |= {target: layout.order for target, layout in given(run).items()}
        layouts = {
            program.names[each]: (order[0], point_bytes(program, each)) for each, order in orders.items() if order
        }
        return Cache(max(1, self.l1_bytes // self.line_bytes), self.line_bytes, layouts)

    def _figures(self, costs: Costs, cost: StageCost) -> dict[str, Any]:
        return {
            "name": cost.stage.title,
            "points": round(cost.points),
            "operations": round(cost.operations),
            "lanes_in_use": cost.lanes_used,
            "stride_bytes": {costs.program.names[target]: stride for target, stride in cost.strides.items()},
            "gathers": round(cost.gathers),
            "working_set_bytes": round(cost.working_set),
            "fits": next((level.upper() for level, size in self.caches.items() if cost.working_set <= size), None),
            "allocations": round(cost.allocations),
            "tasks": round(cost.tasks),
            "estimated_ms": cost.milliseconds(self),
        }


def show_ms(milliseconds: float) -> str:
    """Two figures are all that an estimate is good for."""
    return f"{float(f'{milliseconds:.2g}'):,.9f}".rstrip("0").rstrip(".")


def _row(stage: dict[str, Any]) -> list[Any]:
    strides = [each for each in stage["stride_bytes"].values() if each is not None]
    return [
        stage["name"],
        stage["points"],
        stage["operations"],
        f"{stage['lanes_in_use']:.0%}",
        f"{max(strides):,.0f} B" if strides else "-",
        stage["gathers"],
        f"{stage['working_set_bytes']:,} B, {stage['fits'] or 'no cache'}",
        stage["allocations"],
        stage["tasks"],
        show_ms(stage["estimated_ms"]),
    ]
