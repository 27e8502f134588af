"""An exercise's limits on work, memory and estimated time."""

import math
from collections.abc import Mapping
from typing import Any

from conformance.backends.replay import replay_schedule
from conformance.errors import Cause, FailureKind
from conformance.teaching.advice import costs_of
from conformance.verdict.report import Result
from refhalide.ir.program import Request
from refhalide.models.cpu.figures import Machine
from refhalide.models.evaluations import evaluations, users_own
from refhalide.support.errors import UsageError

_UNITS = {"work": "points worked out for each of the output", "memory": "bytes of scratch", "ms": "ms by the estimate"}


def checked_budget(given: Any) -> dict[str, float]:
    """Its limits may be numbers or their text."""
    try:
        budget = {name: float(limit) for name, limit in given.items()}
    except (AttributeError, TypeError, ValueError):
        budget = {"": 0}
    if budget.keys() - _UNITS.keys() or not all(0 <= limit < math.inf for limit in budget.values()):
        raise UsageError(f"A budget has a number for work, memory or ms, and this one is {given!r}.")
    return budget


def _used(name: str, request: Request, machine: Machine) -> float:
    program = request.program
    if name == "memory":
        outputs = [program.names[func] for func in program.outputs]
        funcs = replay_schedule(request, only_counts=True).funcs
        return sum(stats.peak_bytes for func, stats in funcs.items() if func not in outputs)
    costs = costs_of(request, machine)
    if name == "ms":
        return costs.milliseconds
    counts = evaluations(program, {each.stage: each.points for each in costs.stages})
    return sum(users_own(program, counts).values()) / math.prod(request.size)


def _shown(number: float) -> str:
    return f"{number:,.3f}".rstrip("0").rstrip(".")


def budget_result(budget: Mapping[str, float], hint: str, request: Request, machine: Machine) -> Result:
    used = {name: round(_used(name, request, machine), 3) for name in budget}
    lines = [
        f"{name}: {_shown(used[name])} {_UNITS[name]}, {'over' if used[name] > limit else 'within'} {_shown(limit)}."
        for name, limit in budget.items()
    ]
    if all(used[name] <= limit for name, limit in budget.items()):
        return Result("budget", "match", 0, "\n".join(lines))
    message = "\n".join([*lines, *[f"Hint: {hint}"] * bool(hint)])
    return Result("budget", "fault", 0, message, cause=Cause(FailureKind.MODEL_FINDING))
