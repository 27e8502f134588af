"""Whose fault a mismatch on a device is: the same schedule, run elsewhere."""

from collections.abc import Callable, Mapping

from conformance.recipes.building import request_of
from conformance.recipes.editing import with_steps
from conformance.recipes.recording import recipe_of
from refhalide.ir.program import Request
from refhalide.ir.schedule import MemoryType
from refhalide.support.errors import HalideError


def second_opinions(request: Request, statuses_of: Callable[[Request], Mapping[str, str]]) -> list[str]:
    """`statuses_of` judges a request on the replay and on the host's JIT."""
    try:
        recipe = recipe_of(request)
        # The host has neither the DSP nor its memory.
        on_host = request_of(
            with_steps(recipe, [s for s in recipe.steps if s.name != "hexagon" and MemoryType.VTCM not in s.args])
        )
        statuses = statuses_of(on_host)
    except HalideError as error:
        return [f"The same schedule was not run elsewhere: {error.message}"]
    lines = [
        "The same schedule elsewhere: " + ", ".join(f"{name}: {status}" for name, status in statuses.items()) + "."
    ]
    if set(statuses.values()) == {"match"}:
        lines.append("So the fault is in the code generated for this target, or in the simulator.")
    elif statuses == {"replay": "match", "halide": "mismatch"}:
        lines.append("So Halide gets this wrong on the host too, and the fault is probably not this target's.")
    return lines
