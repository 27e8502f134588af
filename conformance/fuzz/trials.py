"""One numbered trial of a campaign. It depends on nothing but the plan and its number, so any process can run it."""

import threading
import traceback
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from conformance.backends.protocol import compiles
from conformance.backends.registry import find_backend, halide_target
from conformance.backends.replay import ReplayBackend
from conformance.fuzz import edits
from conformance.fuzz.avoiding import without_the_dropped_cast
from conformance.fuzz.generation import exhaustive
from conformance.fuzz.generation.data import is_free
from conformance.fuzz.generation.profiles import profile_for, with_single_operators
from conformance.fuzz.generation.requests import Freedom, dice_for, fitted_request, numbered_request, scheduled_request
from conformance.fuzz.generation.schedules import Schedules
from conformance.fuzz.reproducers import evidence, is_known_by_cause, reproducer, signature
from conformance.fuzz.shrinking import Failing, shrunk
from conformance.recipes.building import request_of
from conformance.recipes.recording import recipe_of
from conformance.spec.binding import bind
from conformance.spec.loading import load_spec
from conformance.spec.seeding import fitted_size, seeded_inputs
from conformance.support import progress
from conformance.support.settings import Settings
from conformance.verdict.blame import Blame, blame
from conformance.verdict.judging import is_sound, judge, judge_widening
from conformance.verdict.reference import Reference, reference_for
from conformance.verdict.report import Result
from refhalide.ir.program import Request
from refhalide.lang.functions.copying import unscheduled_copy
from refhalide.lang.running.requests import request_for
from refhalide.support.errors import HalideError, UndefinedError, UsageError

FAILURES = ("mismatch", "fault")
# Neither is a multiple of the enumeration's split factor.
_ENUMERATED_SIZE = (7, 6, 3)
_EVEN_SIZE = (12, 6, 3)
_OPERATORS_EVERY = 7
# Building a pipeline touches state that the whole process shares, and Dask may run tasks on threads.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Plan:
    """What a campaign was asked to do."""

    spec: str | None
    backends: tuple[str, ...]
    settings: Settings
    seed: int
    files: tuple[tuple[str, str], ...] = ()
    values: tuple[tuple[str, str], ...] = ()
    size: tuple[int, ...] | None = None
    is_exhaustive: bool = False
    shrinks: bool = True
    target: str = ""
    skips_known: bool = False


@dataclass(frozen=True)
class Failure:
    """A failed trial. Its reproducer is `script` and then `evidence`. `known` is the sentence on a known fault."""

    number: int
    backend: str
    status: str
    signature: str
    message: str
    script: str
    evidence: str = ""
    first_wrong_pass: str | None = None
    known: str = ""


@dataclass
class Trial:
    """`statuses` is by backend. `reasons` says why a backend gave no verdict. `crash` is an exception of our own."""

    number: int
    statuses: dict[str, str] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)
    reached: Counter[str] = field(default_factory=Counter)
    failures: list[Failure] = field(default_factory=list)
    crash: str = ""


def run_trials(plan: Plan, numbers: Sequence[int]) -> list[Trial]:
    """Each failure loses the directives that it does not need, if the plan shrinks."""
    with _ONE_AT_A_TIME, progress.hidden():
        return [bench_for(plan).run(number, passes=edits.QUICK_PASSES if plan.shrinks else ()) for number in numbers]


def shrink_failure(plan: Plan, failure: Failure) -> Failure:
    """The trial is run again, since its recipe cannot leave the process that made it."""
    with _ONE_AT_A_TIME, progress.hidden():
        again = bench_for(plan).run(failure.number, failure.backend, edits.ALL_PASSES).failures
    return again[0] if again else replace(failure, message=f"{failure.message}\nIt did not fail when run again.")


@lru_cache(maxsize=1)
def bench_for(plan: Plan) -> "Bench":
    """Loaded once in each process."""
    return Bench(plan)


class Bench:
    """What a plan needs loaded. `count` is how many trials there are, if there is an end to them."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.count: int | None = None
        self._backends = {name: find_backend(name) for name in plan.backends}
        devices = {
            getattr(each, "device", "cpu") for each in self._backends.values() if not isinstance(each, ReplayBackend)
        }
        if len(devices) > 1:
            raise UsageError("These backends want schedules for different devices. Fuzz them one at a time.")
        vector_bytes = max(getattr(each, "vector_bytes", 0) for each in self._backends.values())
        self._profile = profile_for(devices.pop() if devices else "any", plan.settings.fast_math, vector_bytes)
        if plan.settings.fast_math and self._profile.device in ("cpu", "any"):
            self._profile = replace(self._profile, reals_chance=33)
        fixed = [name for name, backend in self._backends.items() if not compiles(backend)]
        if fixed and (plan.spec is None or plan.is_exhaustive):
            raise UsageError(
                f"{fixed[0]} runs one program, so only its sizes and data can vary. "
                "Give that program's SPEC, without --exhaustive."
            )
        if plan.spec is None and (plan.is_exhaustive or plan.files or plan.values or plan.size or plan.target):
            raise UsageError("--exhaustive, --input, --param, --size and --target need a SPEC.")
        self._draw: Callable[[int], Request] = self._random_pipeline
        if plan.spec is not None:
            self._draw = self._from_spec(plan.spec, varies_schedule=len(fixed) < len(plan.backends))

    def _random_pipeline(self, number: int) -> Request:
        profile = self._profile
        if number % _OPERATORS_EVERY == _OPERATORS_EVERY - 1 and profile.device != "fpga":
            profile = with_single_operators(profile)
        request = numbered_request(profile, self._plan.seed, number)
        return without_the_dropped_cast(request) if self._plan.skips_known else request

    def _from_spec(self, text: str, varies_schedule: bool) -> Callable[[int], Request]:
        plan = self._plan
        spec = load_spec(text, dict(self._plan.values), self._plan.target)
        written = spec.pipeline._freeze()
        images = [each for each in written.images if each.role == "input"]
        free = [each for each in images if each.name not in dict(plan.files) and written.images[each].data is None]
        rank = spec.pipeline.outputs()[0].dimensions()
        has_data = len(free) < len(images) or any(
            each.role == "embedded" and each.dimensions >= rank for each in written.images
        )
        # A size that is drawn would seldom meet the output's constraints, and an even one often does.
        is_constrained = not all(is_free(image) for each in written.buffers.values() for image in each)
        small = fitted_size(written, (*(_EVEN_SIZE if is_constrained else _ENUMERATED_SIZE), *[2] * rank)[:rank])
        size = plan.size or spec.size or (None if plan.files else small)
        request, _ = bind(replace(spec, images={}), dict(plan.files), size)
        size = request.size
        given = {each.name: value for each, value in request.params.items()} | {
            each.name: request.inputs[each] for each in images
        }
        freedom = Freedom(
            size if plan.size or is_constrained or (has_data and (spec.size or plan.files)) else None,
            [each.name for each in free],
            given=given,
        )
        # The algorithm must be sound before any trial can mean anything.
        reference_for(request, plan.settings)
        if plan.is_exhaustive:
            choices = exhaustive.all_choices(spec.pipeline)
            self.count = len(choices)

            def enumerated(number: int) -> Request:
                copy = exhaustive.scheduled(spec.pipeline, choices[number])._freeze()
                unbound = [each for each in copy.images if each.name in freedom.inputs]
                return request_for(copy, size, given | seeded_inputs(copy, unbound, size, size, given))

            return enumerated
        if not varies_schedule:

            def plain(number: int) -> Request:
                pipeline = unscheduled_copy(spec.pipeline)
                drawn = fitted_request(dice_for(plan.seed, number), pipeline, replace(freedom, is_plain=True))
                return replace(drawn, seeded=frozenset(each for each in drawn.inputs if each.name in freedom.inputs))

            return plain
        schedules = Schedules(spec.pipeline, replace(self._profile, exact_floats=False))
        return lambda number: scheduled_request(dice_for(plan.seed, number), schedules, freedom)

    def run(self, number: int, only: str = "", passes: Sequence[edits.Pass] = edits.QUICK_PASSES) -> Trial:
        """On every backend, or `only` on one. A failure is cut down by `passes`."""
        trial = Trial(number)
        names = [only] if only else self._plan.backends
        try:
            request = self._draw(number)
            reference = reference_for(request, self._plan.settings)
            trial.reached.update(recipe_of(request).features)
            for name in names:
                if result := self._judged(trial, name, request, reference):
                    failing = Failing(recipe_of(result.request or request), result, reference)
                    self._note(trial, self._cut_down(number, failing, passes))
        except UsageError:
            raise
        except HalideError as error:
            for name in [name for name in names if name not in trial.statuses]:
                trial.statuses[name] = "undefined" if isinstance(error, UndefinedError) else "skipped"
                trial.reasons[name] = error.message
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            trial.crash = f"{type(error).__name__}: {error}, in {Path(place.filename).name}:{place.lineno}"
            trial.statuses |= {name: "skipped" for name in names if name not in trial.statuses}
        return trial

    def _judged(self, trial: Trial, name: str, request: Request, reference: Reference) -> Result | None:
        """Notes the verdict, and returns it if the backend failed."""
        backend = self._backends[name]
        result = judge_widening(lambda each: judge(name, backend, each, reference, self._plan.settings), request)
        trial.statuses[name] = result.status
        if result.status in FAILURES and (not compiles(backend) or is_sound(request, reference, backend)):
            return result
        if result.status in FAILURES:
            trial.statuses[name] = "skipped"
            trial.reasons[name] = "The replay does not get this schedule right either."
        elif result.status != "match":
            trial.reasons[name] = result.message
        return None

    def _note(self, trial: Trial, failure: Failure) -> None:
        if failure.known and self._plan.skips_known:
            trial.statuses[failure.backend], trial.reasons[failure.backend] = "skipped", failure.known
        else:
            trial.failures.append(failure)

    def _cut_down(self, number: int, failing: Failing, passes: Sequence[edits.Pass]) -> Failure:
        name, settings = failing.result.backend, self._plan.settings
        backend = self._backends[name]
        found = Blame() if passes is edits.ALL_PASSES else self._blamed(failing)
        if passes is edits.QUICK_PASSES and (is_known_by_cause(failing) or (found.known and found.known.is_certain)):
            passes = ()
        least = shrunk(failing, backend, settings, passes)
        if least is not failing or passes is edits.ALL_PASSES:
            found = self._blamed(least)
        result, script, known = least.result, reproducer(least, backend, settings), found.known
        failure = Failure(number, name, result.status, signature(least, found), result.message, script, evidence(found))
        return replace(failure, first_wrong_pass=found.name, known=known.sentence if known else "")

    def _blamed(self, failing: Failing) -> Blame:
        backend, request = self._backends[failing.result.backend], request_of(failing.recipe)
        settings = self._plan.settings
        if not halide_target(backend, settings.fast_math):
            return Blame()
        return blame(failing.result, backend, request, reference_for(request, settings), settings, None)
