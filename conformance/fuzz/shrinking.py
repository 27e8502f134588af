"""Cutting a failing request down, one edit at a time, for as long as it fails in the same way."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from conformance.backends.protocol import Backend, compiles
from conformance.backends.replay import ReplayBackend
from conformance.fuzz import edits
from conformance.recipes.building import request_of, with_inputs_that_fit
from conformance.recipes.recipe import Recipe
from conformance.recipes.script import script_of
from conformance.support.settings import Settings
from conformance.verdict.judging import judge
from conformance.verdict.reference import Reference, reference_for
from conformance.verdict.report import Result
from refhalide.ir.program import Request
from refhalide.support.errors import HalideError

MOST_RUNS = 400
# Each run of a hang takes the whole timeout.
_MOST_HANGS = 4
# Far beyond what regrouping does to a few operations, which an edit could otherwise pass off as the fault.
_FAST_MATH_ULPS = 1024


@dataclass(frozen=True)
class Failing:
    """`reference` holds the right values of the recipe's outputs."""

    recipe: Recipe
    result: Result
    reference: Reference


def symptom(result: Result) -> str:
    """What two runs have in common if they went wrong in the same way."""
    if result.status != "fault":
        return result.status
    if place := re.search(r"(\w+\.(?:cpp|h)):(\d+)", result.message):
        return f"internal error at {place[0]}"
    if "inside its compiler" in result.message:
        return "internal error with no message"
    if "The code " in result.message:
        return "overrun"
    if "did not finish in" in result.message:
        return "hang"
    if signal := re.search(r"killed by (\w+)", result.message):
        return f"crash ({signal[1]})"
    return "fault"


class Shrinker:
    def __init__(self, failing: Failing, backend: Backend, settings: Settings) -> None:
        self.best, self._backend, self._settings = failing, backend, settings
        self._symptom, self._tried = symptom(failing.result), {script := script_of(failing.recipe)}
        self._least = (*_bulk(failing.recipe), len(script))
        self._runs_left, self._hangs_left = MOST_RUNS, _MOST_HANGS
        if settings.fast_math and settings.ulp is None and self._symptom == "mismatch":
            self._settings = replace(settings, ulp=_FAST_MATH_ULPS)
            if not self._fails(failing.recipe):
                self._settings = settings

    def shrink(self, passes: Sequence[edits.Pass] = edits.ALL_PASSES) -> Failing:
        if not compiles(self._backend):
            # It runs one program, whatever the recipe says.
            passes = [each for each in passes if each in (edits.smaller_outputs, edits.plainer_data)]
        while any([self._exhaust(each) for each in passes]):  # noqa: C419 (every pass must run)
            pass
        return self.best

    def _exhaust(self, edits_of: edits.Pass) -> bool:
        """Says whether any edit held. After one does, the next takes its place in the list."""
        start, position = self.best, 0
        while self._runs_left > 0 and self._hangs_left > 0:
            for edit in itertools.islice(edits_of(self.best.recipe), position, None):
                if self._runs_left > 0 and self._hangs_left > 0 and self._improves(edit):
                    break
                position += 1
            else:
                break
        return self.best is not start

    def _improves(self, edit: edits.Edit) -> bool:
        try:
            recipe = edit()
            script = script_of(recipe)
            if script in self._tried or (bulk := (*_bulk(recipe), len(script))) >= self._least:
                return False
            self._tried.add(script)
            found = self._fails(recipe)
        # Besides its own errors, the front end raises these at an ill-formed program.
        except (HalideError, TypeError, ValueError, IndexError, KeyError, NameError):
            return False
        if found:
            self.best, self._least = found, bulk
        return bool(found)

    def _fails(self, recipe: Recipe) -> Failing | None:
        request = request_of(recipe)
        if (fitted := with_inputs_that_fit(recipe, request)) is not recipe:
            recipe, request = fitted, request_of(fitted)
        reference = reference_for(request, self._settings.full)
        if compiles(self._backend) and not is_sound(request, reference, self._backend):
            return None
        self._runs_left -= 1
        result = judge(self.best.result.backend, self._backend, request, reference, self._settings)
        self._hangs_left -= symptom(result) == "hang"
        return Failing(recipe, result, reference) if symptom(result) == self._symptom else None


def is_sound(request: Request, reference: Reference, backend: Backend) -> bool:
    """Whether the schedule is legal and keeps the answer, so that a failure of `backend` is the backend's own."""
    return (
        isinstance(backend, ReplayBackend)
        or judge("", ReplayBackend(), request, reference, Settings()).status == "match"
    )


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
