"""Edits that leave fewer and plainer directives."""

import enum
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from conformance.fuzz.edits.edit import Edit
from conformance.recipes.editing import at_root, with_steps
from conformance.recipes.recipe import Recipe, Step
from refhalide.ir.expr import FuncSymbol, ParamValue
from refhalide.ir.schedule import LoopName, StageName, TailStrategy

# Nearly every schedule has these, so they tell no failure from another.
COMMON = frozenset({"split", "tile", "reorder", "rename", "compute_root", "compute_at"})
_SPLITS = ("split", "tile", "vectorize", "unroll", "parallel", "gpu_tile")


def fewer_schedules(recipe: Recipe) -> Iterator[Edit]:
    """The whole schedule, or all of one Func's."""
    steps = recipe.steps
    if steps:
        yield partial(with_steps, recipe, ())
    for target in dict.fromkeys(step.stage.target for step in steps):
        others = [step for step in steps if step.stage.target is not target]
        yield partial(with_steps, recipe, others)
        if isinstance(target, FuncSymbol) and target not in recipe.outputs:
            yield partial(with_steps, recipe, [*others, Step(StageName(target), "compute_root")])


def fewer_features(recipe: Recipe) -> Iterator[Edit]:
    """Every use of one directive or one tail, at once."""

    def without_directive(name: str) -> Recipe:
        left = recipe
        while gone := [step for step in left.steps if step.name == name]:
            left = _without(left, gone[-1])
        return left

    def without_tail(tail: TailStrategy) -> Recipe:
        steps = [replace(step, args=tuple(arg for arg in step.args if arg is not tail)) for step in recipe.steps]
        return with_steps(recipe, steps)

    for name in sorted({step.name for step in recipe.steps} - COMMON):
        yield partial(without_directive, name)
    for tail in TailStrategy:
        if any(arg is tail for step in recipe.steps for arg in step.args):
            yield partial(without_tail, tail)


def fewer_steps(recipe: Recipe) -> Iterator[Edit]:
    """One directive at a time, the last first."""
    for step in reversed(recipe.steps):
        yield partial(_without, recipe, step)
        if step.name in ("in_", "clone_in") and isinstance(step.stage.target, FuncSymbol):
            yield partial(_unwrapped, recipe, step)


def _unwrapped(recipe: Recipe, gone: Step) -> Recipe:
    """The original takes over the schedule of its wrapper or clone."""

    def moved(part: Any) -> Any:
        is_made = isinstance(part, StageName) and part.target is gone.makes
        return replace(part, target=gone.stage.target) if is_made else part

    kept = [step for step in recipe.steps if step.stage.target is not gone.stage.target]
    return with_steps(
        recipe, [replace(step, stage=moved(step.stage), args=tuple(map(moved, step.args))) for step in kept]
    )


def _without(recipe: Recipe, gone: Step) -> Recipe:
    """Where the step made loops, those that name its outer loop go back to the old one."""
    steps = [step for step in recipe.steps if step is not gone]
    if gone.name == "specialize":
        steps = [step for step in steps if step.stage.target is not gone.stage.target or not step.stage.branch]
    loops = [arg for arg in gone.args if isinstance(arg, LoopName)]
    if gone.name not in ("split", "rename", "fuse") or len(loops) < 2:
        return with_steps(recipe, steps)
    old = loops[0]
    made = loops[2:] if gone.name == "fuse" else loops[1:]

    def repaired(step: Step) -> Iterator[Step]:
        is_own = step.stage == gone.stage and recipe.steps.index(step) > recipe.steps.index(gone)
        if not is_own and not (step.args and step.args[0] == StageName(gone.stage.target)):
            yield step
        elif not is_own or step.name == "reorder" or step.args[:1] != (made[-1],) or len(made) == 1:
            args = [old if isinstance(arg, LoopName) and arg in made else arg for arg in step.args]
            yield replace(step, args=tuple(dict.fromkeys(args) if step.name == "reorder" else args))

    return with_steps(recipe, [each for step in steps for each in repaired(step)])


def plainer_steps(recipe: Recipe) -> Iterator[Edit]:
    """Default options, smaller factors, and Funcs at root."""
    for position, step in enumerate(recipe.steps):
        for args in _plainer_arguments(recipe, step):
            changed = [*recipe.steps[:position], replace(step, args=args), *recipe.steps[position + 1 :]]
            yield partial(with_steps, recipe, changed)
        if step.name == "compute_at" and isinstance(step.stage.target, FuncSymbol):
            yield partial(at_root, recipe, step.stage.target)


def _plainer_arguments(recipe: Recipe, step: Step) -> Iterator[tuple[Any, ...]]:
    if step.args and isinstance(step.args[-1], enum.Enum) and step.name != "store_in":
        yield step.args[:-1]
        if isinstance(step.args[-1], TailStrategy) and step.args[-1] is not TailStrategy.GuardWithIf:
            yield (*step.args[:-1], TailStrategy.GuardWithIf)
    for position, arg in enumerate(step.args):
        smaller = [2, arg // 2] if type(arg) is int and step.name in _SPLITS and arg > 2 else []
        for value in dict.fromkeys([recipe.params[arg.param][1]] if isinstance(arg, ParamValue) else smaller):
            yield (*step.args[:position], value, *step.args[position + 1 :])
