"""A seeded sample of programs, and what can be measured of each."""

import random
from collections.abc import Callable
from dataclasses import dataclass

from conformance.backends.registry import find_backend
from conformance.fuzz.agreement import bites, forms, serialised, slips, statements, stores
from conformance.fuzz.agreement.outcome import Outcome, of_result
from conformance.fuzz.generation.profiles import PROFILES
from conformance.fuzz.generation.requests import numbered_request
from conformance.fuzz.shrinking import Shrinker
from conformance.recipes.building import request_of
from conformance.recipes.recipe import Recipe
from conformance.recipes.recording import recipe_of
from conformance.recipes.script import calls_of, script_of
from conformance.spec.binding import bind, bind_program
from conformance.spec.definition import Spec
from conformance.spec.loading import load_spec
from conformance.support import progress
from conformance.support.settings import Settings
from conformance.verdict.judging import judge
from conformance.verdict.reference import reference_for
from refhalide import Pipeline, gallery
from refhalide.ir.program import Request
from refhalide.support.errors import HalideError, UndefinedError, UsageError

# In place of a profile: the gallery's pipelines in turn.
GALLERY = "gallery"


@dataclass(frozen=True)
class Survey:
    """Each example depends on nothing but these fields and its number, so any process can run it."""

    measure: str
    profile: str = "default"
    seed: int = 0
    backends: tuple[str, ...] = ("replay", "halide")
    fast_math: bool = False
    target: str = "host"

    def draw(self, number: int) -> Request:
        """The program with that number."""
        if self.profile == GALLERY:
            entries = list(gallery.SCHEDULES)
            return bind(load_spec(entries[number % len(entries)]))[0]
        return numbered_request(PROFILES[self.profile], self.seed, number)

    def run(self, number: int) -> list[Outcome]:
        """The outcomes of the program with that number."""
        try:
            return self.outcomes(self.draw(number))
        except HalideError:
            raise
        except Exception as error:
            # One program must not end a long survey.
            return [Outcome("refhalide", f"raised {type(error).__name__}", str(error), is_failure=True)]

    def outcomes(self, request: Request) -> list[Outcome]:
        """One for each check that could be made."""
        try:
            with progress.hidden():
                return MEASURES[self.measure](self, request)
        except UndefinedError as error:
            return [Outcome("left out", "undefined", error.message)]

    def shrunk(self, number: int, check: str) -> Request:
        """The smallest program found for which `check` has the same outcome as for this example."""
        request = self.draw(number)
        labels = {each.check: each.label for each in self.outcomes(request)}
        if check not in labels:
            raise UsageError(f"Example {number} has no check {check!r}. It has: {', '.join(map(repr, labels))}.")

        def is_alike(_: Recipe, smaller: Request) -> bool:
            return any((each.check, each.label) == (check, labels[check]) for each in self.outcomes(smaller))

        shrinker = Shrinker(recipe_of(request), is_alike, fits_inputs=labels.get("replay") != "refused")
        return request_of(shrinker.shrink())


def _values(survey: Survey, request: Request) -> list[Outcome]:
    reference = reference_for(request, Settings(full=True))
    settings = Settings(fast_math=survey.fast_math)
    return [of_result(judge(name, find_backend(name), request, reference, settings)) for name in survey.backends]


def _slips(survey: Survey, request: Request) -> list[Outcome]:
    chance = random.Random(script_of(recipe_of(request)))
    return slips.caught(request, Settings(fast_math=survey.fast_math), chance)


def _bites(survey: Survey, request: Request) -> list[Outcome]:
    """A random program is given the seeded data that a check starts with."""
    chance = random.Random(calls_of(recipe_of(request)))
    if survey.profile != GALLERY:
        request, _ = bind_program(request.program, Spec(Pipeline()), {}, request.size)
    return bites.bitten(request, chance)


MEASURES: dict[str, Callable[[Survey, Request], list[Outcome]]] = {
    "values": _values,
    "slips": _slips,
    "bites": _bites,
    "forms": lambda _, request: forms.both_forms(request),
    "stores": lambda _, request: stores.compare(request),
    "statements": lambda survey, request: statements.against_the_jit(request, Settings(fast_math=survey.fast_math)),
    "passes": lambda survey, request: statements.after_every_pass(request, survey.target),
    "hlpipe": lambda _, request: serialised.round_trip(request),
    "damage": lambda _, request: serialised.damage(request),
}
