"""Cutting a failing request down, one edit at a time, for as long as it fails in the same way."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from conformance.backends.protocol import Backend, compiles
from conformance.errors import Cause, FailureKind
from conformance.fuzz import edits
from conformance.recipes.building import request_of, with_inputs_that_fit
from conformance.recipes.recipe import Recipe
from conformance.recipes.script import script_of
from conformance.support.settings import Settings
from conformance.verdict.judging import is_sound, judge
from conformance.verdict.reference import Reference, reference_for
from conformance.verdict.report import Result
from refhalide.ir.program import Request
from refhalide.support.errors import HalideError

MOST_RUNS = 400
# Each run of a hang takes the whole timeout.
_RUNS_PER_HANG = 100


@dataclass(frozen=True)
class Failing:
    """`reference` holds the right values of the recipe's outputs."""

    recipe: Recipe
    result: Result
    reference: Reference


class Shrinker:
    """Keeps each edit after which `still_fails` is true of the recipe and of its request.

    With `fits_inputs`, the inputs grow to what an edited program reads, and one that the lowering refuses is dropped.
    """

    def __init__(
        self, recipe: Recipe, still_fails: Callable[[Recipe, Request], bool], fits_inputs: bool = True
    ) -> None:
        self.best = recipe
        self.runs_left = MOST_RUNS
        self._still_fails = still_fails
        self._fits_inputs = fits_inputs
        script = script_of(recipe)
        self._tried = {script}
        self._least = (*_bulk(recipe), len(script))

    def shrink(self, passes: Sequence[edits.Pass] = edits.ALL_PASSES) -> Recipe:
        """Repeats the passes until none helps."""
        while True:
            before = self.best
            for each in passes:
                self._exhaust(each)
            if self.best is before:
                return self.best

    def _exhaust(self, edits_of: edits.Pass) -> None:
        """After an edit holds, the next takes its place in the list."""
        position = 0
        while self.runs_left > 0:
            for edit in itertools.islice(edits_of(self.best), position, None):
                if self.runs_left <= 0 or self._improves(edit):
                    break
                position += 1
            else:
                return

    def _improves(self, edit: edits.Edit) -> bool:
        try:
            recipe = edit()
            script = script_of(recipe)
            if script in self._tried or (bulk := (*_bulk(recipe), len(script))) >= self._least:
                return False
            self._tried.add(script)
            request = request_of(recipe)
            if self._fits_inputs and (fitted := with_inputs_that_fit(recipe, request)) is not recipe:
                recipe = fitted
                request = request_of(fitted)
            fails = self._still_fails(recipe, request)
        # Besides its own errors, the front end raises these at an ill-formed program.
        except (HalideError, TypeError, ValueError, IndexError, KeyError, NameError):
            return False
        self.runs_left -= 1
        if fails:
            self.best = recipe
            self._least = bulk
        return fails


def shrunk(
    failing: Failing, backend: Backend, settings: Settings, passes: Sequence[edits.Pass] = edits.ALL_PASSES
) -> Failing:
    """The smallest program found that `backend` gets wrong for the same cause."""
    name = failing.result.backend
    cause = failing.result.cause
    if not compiles(backend):
        # It runs one program, whatever the recipe says.
        passes = [each for each in passes if each in edits.DATA_PASSES]

    def still_fails(recipe: Recipe, request: Request) -> bool:
        nonlocal failing
        reference = reference_for(request, settings)
        if compiles(backend) and not is_sound(request, reference, backend):
            raise HalideError("The replay does not get this schedule right either.")
        result = judge(name, backend, request, reference, settings)
        if result.cause == Cause(FailureKind.HANG):
            shrinker.runs_left -= _RUNS_PER_HANG
        if result.cause == cause:
            failing = Failing(recipe, result, reference)
        return result.cause == cause

    shrinker = Shrinker(failing.recipe, still_fails)
    shrinker.shrink(passes)
    return failing


def _bulk(recipe: Recipe) -> tuple[int, ...]:
    """Each edit that is kept makes this smaller, or else the script, so shrinking ends."""
    definitions = [each for stages in recipe.funcs.values() for each in stages]
    arguments = [part for step in recipe.steps for part in step.parts()]
    return (
        len(recipe.inputs) + len(definitions),
        recipe.region.data.ndim,
        len(arguments) + sum(len(each.nodes) for each in definitions) + len(recipe.params),
        recipe.region.data.size + recipe.supplied,
        sum(part for part in arguments if type(part) is int),
    )
