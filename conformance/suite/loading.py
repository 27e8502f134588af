"""From a case's file to a request, and to the values that backends are held to."""

from dataclasses import dataclass
from typing import Any

from conformance.backends.function import GivenOutputs
from conformance.backends.replay import replay_schedule
from conformance.scripts.origin import Origin
from conformance.scripts.running import running
from conformance.spec.binding import bind
from conformance.spec.loading import load_spec
from conformance.suite.cases import Case
from conformance.support.settings import Settings
from conformance.verdict.judging import judge
from conformance.verdict.reference import Reference, reference_for, with_own_outputs
from conformance.verdict.report import Result
from refhalide.ir.program import Request
from refhalide.support.errors import ScheduleError, UsageError

VERSION = 1


@dataclass(frozen=True)
class Loaded:
    """`own_values` is the verdict on the case's `expected()`.

    For an illegal case, `refusal` is refhalide's reason and `request` is the algorithm alone. Only `origin` then leads
    to the schedule.
    """

    request: Request
    origin: Origin
    reference: Reference
    own_values: Result
    refusal: str | None


def load(case: Case) -> Loaded:
    expected, is_illegal = _declarations(case)
    refusal = _refusal(case) if is_illegal else None
    request = _request(case, "algorithm" if is_illegal else "build")
    reference = reference_for(request, Settings(full=True))
    # The user's tolerance is for backends. It must not excuse the case or the oracle.
    own_values = judge("expected()", GivenOutputs(expected), request, reference, Settings())
    return Loaded(request, Origin(case.path, "build"), reference, own_values, refusal)


def _declarations(case: Case) -> tuple[Any, bool]:
    try:
        with running(case.path, "__refhalide_case__") as module:
            names = vars(module)
            version = names.get("VERSION", 1)
            is_illegal = names.get("ILLEGAL", False)
            if type(version) is not int or version < 1:
                raise UsageError(f"VERSION in {case.path} must be a whole number from 1 up, and it is {version!r}.")
            if version > VERSION:
                raise UsageError(
                    f"{case.path} is a case of version {version}, and this refhalide reads version {VERSION}. "
                    "Upgrade refhalide."
                )
            if not isinstance(is_illegal, bool):
                raise UsageError(f"ILLEGAL in {case.path} must be True or False, and it is {is_illegal!r}.")
            functions = ["build", "expected", "algorithm"] if is_illegal else ["build", "expected"]
            missing = ["SIZE"] if names.get("SIZE") is None else []
            missing += [f"{name}()" for name in functions if not callable(names.get(name))]
            if missing:
                raise UsageError(
                    f"{case.path} is not a case: it has no {' and no '.join(missing)}. If it is a module that cases "
                    "import, start its name with _."
                )
            return names["expected"](), is_illegal
    except SystemExit as stop:
        # Left alone, sys.exit(0) would pass for a successful run.
        raise UsageError(f"{case.path} exits while it is being loaded.") from stop


def _request(case: Case, function: str) -> Request:
    return bind(load_spec(f"{case.path}:{function}"))[0]


def _refusal(case: Case) -> str:
    try:
        replay_schedule(with_own_outputs(_request(case, "build")))
    except ScheduleError as error:
        return str(error)
    raise UsageError(f"{case.path} says ILLEGAL = True, but refhalide accepts its schedule.")
