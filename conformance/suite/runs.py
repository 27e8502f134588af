"""Each case on each backend."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from conformance.backends.halide.jit import JitBackend
from conformance.backends.protocol import Backend, compiles
from conformance.backends.registry import find_backend
from conformance.errors import Cause, FailureKind
from conformance.suite.cases import Case
from conformance.suite.loading import Loaded, load
from conformance.support import progress
from conformance.support.settings import Settings
from conformance.verdict.judging import failure, judge, with_lines
from conformance.verdict.reference import reference_for
from conformance.verdict.report import Result
from refhalide import Func, Var
from refhalide.support.errors import HalideError, UnsupportedError, UsageError


class Grade(StrEnum):
    MATCH = "match"
    ILLEGAL = "illegal"
    KNOWN = "known"
    NOW_PASSES = "now-passes"
    FAILED = "failed"
    BROKEN = "broken"
    UNAVAILABLE = "unavailable"


@dataclass(frozen=True)
class Run:
    """`reason` is None unless the case is listed as a known failure of this backend."""

    case: Case
    grade: Grade
    result: Result
    reason: str | None = None
    seconds: float = 0


def run_cases(
    cases: Sequence[Case], names: Sequence[str], settings: Settings, listed: Callable[[str, Case], str | None]
) -> list[Run]:
    """`listed` gives the reason for which a backend is known to fail a case, or None."""
    backends = {name: _ready(name, settings) for name in names}
    runs = []
    with progress.counting("conform", len(cases) * len(backends), "cases") as advance, progress.hidden():
        for case in cases:
            for run in _runs(case, backends, settings, listed):
                runs.append(run)
                advance(1)
    return runs


def _ready(name: str, settings: Settings) -> Backend | Result:
    """The backend, or why it is unavailable. One that refuses everything would otherwise pass every listed case."""
    try:
        backend = find_backend(name)
    except UnsupportedError as error:
        return failure(name, error)
    if not compiles(backend):
        raise UsageError(
            f"The backend {name} runs one fixed program, so it cannot run the cases. Use `refhalide check` with it. "
            "A backend for conform builds what it is given: a command with {script}, or an object whose `compiles` "
            "is True."
        )
    x = Var("x")
    trivial = Func("trivial")
    trivial[x] = x
    request = trivial._request([4])
    result = judge(name, backend, request, reference_for(request, Settings(full=True)), settings)
    if result.status == "refused":
        raise UsageError(f"The backend {name} refuses even a trivial pipeline. {result.message}")
    return result if result.status == "unavailable" else backend


def _runs(
    case: Case, backends: Mapping[str, Backend | Result], settings: Settings, listed: Callable[[str, Case], str | None]
) -> Iterator[Run]:
    loaded: Loaded | HalideError | None = None
    for name, backend in backends.items():
        if isinstance(backend, Result):
            yield Run(case, Grade.UNAVAILABLE, backend)
            continue
        loaded = loaded or _loaded(case)
        if isinstance(loaded, HalideError):
            grade = Grade.UNAVAILABLE if isinstance(loaded, UnsupportedError) else Grade.BROKEN
            yield Run(case, grade, failure(name, loaded))
        elif loaded.own_values.status != "match":
            # No list excuses this: with two right answers, nothing can be said of the backend.
            message = f"The case's expected() disagrees with the oracle.\n{loaded.own_values.message}"
            yield Run(case, Grade.FAILED, Result(name, "fault", 0, message, cause=Cause(FailureKind.WRONG_REFERENCE)))
        else:
            start = time.monotonic()
            reason = listed(name, case)
            result = _verdict(name, backend, loaded, settings)
            grade = _grade(result.status, is_illegal=loaded.refusal is not None, is_listed=reason is not None)
            yield Run(case, grade, result, reason, time.monotonic() - start)


def _loaded(case: Case) -> Loaded | HalideError:
    try:
        return load(case)
    except HalideError as error:
        return error


def _verdict(name: str, backend: Backend, loaded: Loaded, settings: Settings) -> Result:
    refusal = [] if loaded.refusal is None else [f"refhalide refuses this schedule: {loaded.refusal}"]
    if refusal and not isinstance(backend, JitBackend):
        return Result(name, "refused", 0, f"{refusal[0]}\nSo there are no recorded calls to hand to a backend.")
    return with_lines(judge(name, backend, loaded.request, loaded.reference, settings, loaded.origin), refusal)


def _grade(status: str, *, is_illegal: bool, is_listed: bool) -> Grade:
    if status == "unavailable":
        return Grade.UNAVAILABLE
    if is_illegal and status == "refused":
        return Grade.ILLEGAL
    if status == "match":
        return Grade.NOW_PASSES if is_listed else Grade.MATCH
    return Grade.KNOWN if is_listed else Grade.FAILED
