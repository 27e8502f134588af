"""Whose fault a mismatch on a device is: the same schedule, run elsewhere."""

from collections.abc import Mapping

from conformance.backends.protocol import Backend
from conformance.judging import judge
from conformance.recipes.building import request_of
from conformance.recipes.editing import with_steps
from conformance.recipes.recording import recipe_of
from conformance.reference import reference_for
from conformance.report import Result
from conformance.settings import Settings
from refhalide.ir.errors import HalideError
from refhalide.ir.program import Request
from refhalide.ir.schedule import MemoryType


def second_opinions(request: Request, others: Mapping[str, Backend | Result], settings: Settings) -> list[str]:
    """`others` has the replay and the host's JIT, or for one that cannot run, the result that says why."""
    try:
        recipe = recipe_of(request)
        # The host has neither the DSP nor its memory.
        on_host = request_of(
            with_steps(recipe, [s for s in recipe.steps if s.name != "hexagon" and MemoryType.VTCM not in s.args])
        )
        reference = reference_for(on_host, settings.full)
    except HalideError as error:
        return [f"The same schedule was not run elsewhere: {error.message}"]
    statuses = {
        name: (each if isinstance(each, Result) else judge(name, each, on_host, reference, settings)).status
        for name, each in others.items()
    }
    lines = [
        "The same schedule elsewhere: " + ", ".join(f"{name}: {status}" for name, status in statuses.items()) + "."
    ]
    if set(statuses.values()) == {"match"}:
        lines.append("So the fault is in the code generated for this target, or in the simulator.")
    elif statuses == {"replay": "match", "halide": "mismatch"}:
        lines.append("So Halide gets this wrong on the host too, and the fault is probably not this target's.")
    return lines
