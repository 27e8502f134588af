"""Runs the oracle and each backend on one request, and gives the verdicts."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from conformance.backends.protocol import Backend, compiles
from conformance.backends.registry import find_backend, name_of
from conformance.scripts.origin import Origin
from conformance.spec.widening import widened_for_the_oracle
from conformance.support.settings import TIMEOUT_SECONDS, Growth, Settings
from conformance.verdict.causes import Diagnosis
from conformance.verdict.data_sets import DataSet, Explorer, FurtherSets
from conformance.verdict.judging import failure
from conformance.verdict.reference import reference_for
from conformance.verdict.report import Report, Result
from conformance.verdict.rounds import Rounds
from oracle.arrays.errors import Unfinished
from oracle.coverage.watching import Watch
from refhalide.ir.program import Realizable, Request, request_of
from refhalide.support.errors import InputBoundsError, UnsupportedError, UsageError


def check(
    f: Realizable,
    sizes: Any = (),
    backend: Any = "replay",
    *,
    full: bool = False,
    ulp: int | None = None,
    atol: float = 0,
    fast_math: bool = False,
    timeout: float = TIMEOUT_SECONDS,
) -> Report:
    """Compares each backend's output for the Func or Pipeline `f` with the oracle's.

    `f` may be real Halide's own.

    `backend` is a name, a function from arrays to arrays, a Backend, or a list of these. `sizes` is what `realize`
    takes. Buffers give the region and its starting contents, and are left as they are.

    Every point is compared. If the oracle cannot finish within the memory limit, or within `timeout` seconds and at
    least two minutes, each result is `unavailable`. `full` lifts its time limit.

    An algorithm with no defined value is no backend's fault, so it raises UndefinedError and gets no report.
    """
    backends = backend if isinstance(backend, list | tuple) else [backend]
    return check_request(request_of(f, sizes), backends, Settings(full, ulp, atol, fast_math, timeout))


def assert_conforms(f: Realizable, sizes: Any = (), backend: Any = "replay", **options: Any) -> Report:
    """As `check`, but raises AssertionError unless every backend ran and matched."""
    __tracebackhide__ = True
    report = check(f, sizes, backend, **options)
    if not report:
        raise AssertionError(str(report))
    return report


def check_request(
    request: Request,
    given: Sequence[Any],
    settings: Settings,
    origin: Origin | None = None,
    explore: Explorer = lambda first: (),
) -> Report:
    return Report(tuple(results_for(request, given, settings, origin, explore, lambda result: None)))


def results_for(
    request: Request,
    given: Sequence[Any],
    settings: Settings,
    origin: Origin | None,
    explore: Explorer,
    announce: Callable[[Result], None],
) -> Iterator[Result]:
    """`announce` is told of each failure as soon as it is found, before the search for its cause."""
    if not given:
        raise UsageError("Name at least one backend to check.")
    if not all(array.data.size for arrays in request.outputs.values() for array in arrays):
        raise UsageError("The output has no points, so there is nothing to compare. Every extent must be at least 1.")
    found = [_found(each) for position, each in enumerate(given) if each not in given[:position]]
    if all(isinstance(backend, Result) for _, backend in found):
        yield from (result for _, result in found if isinstance(result, Result))
        return
    try:
        first = _first_data(request, settings)
    except Unfinished as error:
        yield from (each if isinstance(each, Result) else failure(name, error) for name, each in found)
        return
    further = FurtherSets(first, explore)
    settings = replace(settings, growth=min(settings.growth, Growth.IF_SHIFTED))
    for name, backend in found:
        if isinstance(backend, Result):
            yield backend
            continue
        rounds = Rounds(name, backend, settings, origin)
        result = rounds.verdict(first, further)
        if result.status in ("mismatch", "fault") and compiles(backend):
            announce(result)
            result = Diagnosis(backend, settings, rounds.seconds).explained(result, rounds.reference, origin)
        yield result


def _first_data(request: Request, settings: Settings) -> DataSet:
    """An input is seeded for what the schedule reads. The oracle also reads an arm that is specialized away."""
    watch = Watch()
    try:
        return DataSet("the first data", request, reference_for(request, settings, watch), watch)
    except InputBoundsError:
        if not request.seeded or (wider := widened_for_the_oracle(request)) is request:
            raise
    watch = Watch()
    return DataSet("the first data", wider, reference_for(wider, settings, watch), watch)


def _found(given: Any) -> tuple[str, Backend | Result]:
    try:
        return name_of(given), find_backend(given)
    except UnsupportedError as error:
        return name_of(given), failure(name_of(given), error)
