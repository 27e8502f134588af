"""Holds the CPU model to real Halide's times. Run it on a quiet machine with as many cores as the model has.

`python -m benchmarks.cpu_model order` ranks random schedules. `advice` follows the first advice until none is left.
"""

import random
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from conformance.recipes.building import request_sharing_data
from conformance.recipes.recipe import Recipe, Step
from conformance.recipes.recording import recipe_of
from conformance.spec.binding import bind
from conformance.spec.loading import load_spec
from conformance.support.settings import Settings
from conformance.teaching.advice import advice_for, costs_of
from conformance.teaching.timing import measured_ms
from conformance.verdict.checking import check_request
from refhalide import gallery
from refhalide.ir.expr import FuncSymbol
from refhalide.ir.program import Request
from refhalide.ir.schedule import LoopName, StageName
from refhalide.models.cpu.figures import Machine
from refhalide.support.errors import HalideError

# The cycles were fitted to blur, brighten, gaussian5x5, unsharp, iir_blur, equalize and dilate3x3.
HELD_OUT = ("conv3x3", "median3x3", "sobel", "harris", "soften")
SIZE = (1536, 1024)
_SCHEDULES_EACH = 40
# Past this, one schedule would take as long to time as all the others.
_SLOWEST_MS = 1000
xo, yo, xi, yi = (LoopName(name, False) for name in ("xo", "yo", "xi", "yi"))


def unscheduled(name: str, halvings: int = 0) -> Recipe:
    """On seeded data, with as many channels as the gallery's photograph."""
    spec = load_spec(name)
    channels = bind(spec)[0].size[2:]
    return replace(
        recipe_of(bind(replace(spec, images={}), size=(*(each >> halvings for each in SIZE), *channels))[0]), steps=()
    ).pruned()


def _loops(recipe: Recipe, func: FuncSymbol) -> list[LoopName]:
    return [LoopName(getattr(each, "name", ""), False) for each in recipe.funcs[func][0].args]


def _output_steps(recipe: Recipe, rng: random.Random) -> tuple[list[Step], list[LoopName]]:
    """Also the loops at which a producer may be computed, outermost first."""
    output = next(iter(recipe.outputs))
    stage, (x, y, *_) = StageName(output), _loops(recipe, output)
    steps, inner, levels = [], x, [y]
    if rng.random() < 0.5:
        steps.append(Step(stage, "tile", (x, y, xo, yo, xi, yi, rng.choice([16, 64, 256]), rng.choice([4, 32, 128]))))
        inner, levels = xi, [yo, xo, yi]
    elif rng.random() < 0.3:
        steps.append(Step(stage, "reorder", (y, x)))
        inner, levels = y, [x]
    if rng.random() < 0.6:
        steps.append(Step(stage, "vectorize", (inner, rng.choice([4, 8, 16]))))
    if rng.random() < 0.4:
        steps.append(Step(stage, "parallel", (levels[0],)))
    return steps, [*levels, inner]


def random_schedules(recipe: Recipe, rng: random.Random) -> Iterator[Request]:
    output = next(iter(recipe.outputs))
    while True:
        steps, levels = _output_steps(recipe, rng)
        level = rng.choice(levels)
        for func in [each for each in recipe.funcs if each is not output]:
            stage, loops = StageName(func), _loops(recipe, func)
            place = rng.choice(["inline", "root", "at"]) if len(recipe.funcs[func]) == 1 else "root"
            if place == "inline":
                continue
            steps.append(
                Step(stage, "compute_at", (StageName(output), level)) if place == "at" else Step(stage, "compute_root")
            )
            if len(loops) > 1 and rng.random() < 0.15:
                steps.append(Step(stage, "reorder", (loops[1], loops[0])))
            if loops and rng.random() < 0.6:
                steps.append(Step(stage, "vectorize", (loops[0], rng.choice([4, 8, 16]))))
            if len(loops) > 1 and place == "root" and rng.random() < 0.4:
                steps.append(Step(stage, "parallel", (loops[1],)))
        try:
            request = request_sharing_data(replace(recipe, steps=tuple(steps)))
            if costs_of(request, Machine()).milliseconds < _SLOWEST_MS:
                yield request
        except HalideError:
            continue


def rank_correlation(first: Sequence[float], second: Sequence[float]) -> float:
    """Spearman's."""
    return float(np.corrcoef(np.argsort(np.argsort(first)), np.argsort(np.argsort(second)))[0, 1])


def order() -> None:
    for name in HELD_OUT:
        schedules = random_schedules(unscheduled(name), random.Random(name))
        requests = (next(schedules) for _ in range(_SCHEDULES_EACH))
        estimated, measured = zip(
            *[(costs_of(r, Machine()).milliseconds, measured_ms(r)) for r in requests], strict=True
        )
        error = np.exp(np.median(np.abs(np.log(np.divide(estimated, measured)))))
        print(f"{name}: rank correlation {rank_correlation(estimated, measured):.2f}, median error {error:.2f} times")


def advice(names: Sequence[str]) -> None:
    for name in names or gallery.SCHEDULES:
        # With no schedule, a reduction is done again for each pixel that reads it.
        requests = (request_sharing_data(unscheduled(name, halvings)) for halvings in range(10))
        first = request = next(each for each in requests if costs_of(each, Machine()).milliseconds < _SLOWEST_MS)
        taken = 0
        while found := advice_for(request, Machine(), most=1):
            request, taken = found[0].request, taken + 1
        before, after = measured_ms(first), measured_ms(request)
        status = check_request(request, ["halide"], Settings()).results[0].status
        gain = f"{before:.3g} ms to {after:.3g} ms, {before / after:.1f} times"
        print(f"{name} at {first.size}: {gain}, in {taken} steps: {status}", flush=True)


if __name__ == "__main__":
    advice(sys.argv[2:]) if sys.argv[1:2] == ["advice"] else order()
