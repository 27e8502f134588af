"""What becomes of the directives that Halide 21 lacks, when it is given a pipeline."""

from dataclasses import replace

from conformance.recipes.recipe import Recipe
from refhalide.ir.program import Program
from refhalide.ir.schedule import Directive, LoopName
from refhalide.support.errors import UnsupportedError

_FOR_HARDWARE = ("reuse_at", "partition_storage", "reshape_storage", "pipeline")
_OF_A_TRANSFER = ("hexagon_user_dma", "async_", "ring_buffer")


def is_short_prefetch(directive: Directive) -> bool:
    """Whether it names one loop, where Halide 21 wants two."""
    return directive.name == "prefetch" and not any(isinstance(arg, LoopName) for arg in directive.args[2:3])


def is_plain_halide(program: Program) -> bool:
    """Whether Halide 21 could run the source that made it."""
    for each in program.directives:
        if is_short_prefetch(each) or each.name in (*_FOR_HARDWARE, _OF_A_TRANSFER[0]):
            return False
    return not any(image.banking for image in program.images.values())


def for_halide(recipe: Recipe) -> tuple[Recipe, list[str]]:
    """Also returns a note on each change."""
    used = [step.name for step in recipe.steps if step.name in _FOR_HARDWARE]
    used += ["partition_storage" for image, _ in recipe.inputs.values() if image.banking]
    if used:
        names = ", ".join(dict.fromkeys(used))
        raise UnsupportedError(f"Halide has no {names}, so it cannot run this schedule. Use --backend hls.")
    transfers = dict.fromkeys(step.stage.target for step in recipe.steps if step.name == _OF_A_TRANSFER[0])
    steps = [step for step in recipe.steps if step.stage.target not in transfers or step.name not in _OF_A_TRANSFER]
    notes = [
        f"Halide 21 has no hexagon_user_dma, so {func.label} was an ordinary copy that its consumer waited for."
        for func in transfers
    ]
    return replace(recipe, steps=tuple(steps)), notes
