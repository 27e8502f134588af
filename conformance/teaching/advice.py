"""What to try next. Each piece of advice has been built, lowered and estimated."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from conformance.recipes.building import request_sharing_data
from conformance.recipes.recipe import Recipe
from conformance.recipes.recording import recipe_of
from conformance.recipes.script import directives_of
from conformance.teaching.moves import Move, Moves
from refhalide.ir.program import Request
from refhalide.models.cpu.analysis import show_ms
from refhalide.models.cpu.costs import Costs, StageCost
from refhalide.models.cpu.figures import Machine
from refhalide.models.iterations import Run
from refhalide.support.errors import HalideError
from refhalide.support.limits import deep_recursion
from refhalide.support.source import SourceLine

# A smaller gain is within the model's error.
_LEAST_GAIN = 0.03
# Trying a move lowers every Func again. No further stage is looked at once this many have been.
_MOST_FUNCS_LOWERED = 400


@dataclass(frozen=True)
class Advice:
    """`request` has the schedule with the advice taken. `directive` is empty where the advice is to delete one."""

    cost: str
    message: str
    source: SourceLine | None
    directive: str
    estimated_ms: float
    request: Request

    def as_data(self) -> dict[str, Any]:
        where = self.source and str(self.source)
        fields = {"cost": self.cost, "message": self.message, "where": where, "directive": self.directive}
        return {**fields, "estimated_ms": self.estimated_ms}


def costs_of(request: Request, machine: Machine) -> Costs:
    """Raises what lowering does, if the schedule is illegal at this size."""
    with deep_recursion(), np.errstate(all="ignore"):
        return Costs(Run.of(request), machine)


def advice_for(request: Request, machine: Machine, most: int = 3) -> list[Advice]:
    """The best move for each of the dearest stages that can be made cheaper. Each stands alone."""
    with deep_recursion(), np.errstate(all="ignore"):
        costs = costs_of(request, machine)
        recipe, moves = recipe_of(request), Moves(costs)
        found: list[Advice] = []
        tried: set[Move] = set()
        for cost in costs.stages:
            is_spent = len(tried) * len(request.program.functions) > _MOST_FUNCS_LOWERED
            if is_spent or len(found) == most or cost.milliseconds(machine) <= _LEAST_GAIN * costs.milliseconds:
                break
            fresh = [move for move in dict.fromkeys(moves.for_stage(cost)) if move not in tried]
            tried.update(fresh)
            better = list(_improvements(recipe, costs, cost, fresh))
            # A bound that forces recomputation is the cause, whatever else would hide it.
            found += sorted(better, key=lambda each: (bool(each.directive), each.estimated_ms))[:1]
        return found


def _improvements(recipe: Recipe, costs: Costs, cost: StageCost, moves: list[Move]) -> Iterator[Advice]:
    heading = next(iter(cost.by_heading(costs.machine)))
    share = cost.milliseconds(costs.machine) / costs.milliseconds
    for move in moves:
        kept = [step for step in recipe.steps if (step.stage.target, step.name) != move.deleted]
        try:
            request = request_sharing_data(replace(recipe, steps=(*kept, *move.steps)))
            after = costs_of(request, costs.machine).milliseconds
        except HalideError:
            continue
        if after < (1 - _LEAST_GAIN) * costs.milliseconds:
            action = f"Without that {move.deleted[1]}" if move.deleted else "With this after the schedule"
            message = (
                f"{cost.stage.title} takes {share:.0%} of the time, most of it for {heading}. {move.cause} "
                f"{f'See {move.source}. ' if move.source else ''}{action}, the estimate is {show_ms(after)} ms"
                f"{'.' if move.deleted else ':'}"
            )
            directive = "\n".join(directives_of(recipe, move.steps))
            yield Advice(heading, message, move.source, directive, after, request)
