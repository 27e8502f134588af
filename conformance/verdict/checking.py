"""Runs the oracle and each backend on one request, and gives the verdicts."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from conformance.backends.protocol import Backend, compiles
from conformance.backends.registry import find_backend, name_of, runs_the_source
from conformance.diagnosis.opinions import second_opinions
from conformance.diagnosis.stages import first_wrong_stage
from conformance.scripts.origin import Origin
from conformance.support.settings import TIMEOUT_SECONDS, Settings
from conformance.verdict.judging import failure, judge, with_lines
from conformance.verdict.reference import Reference, reference_for
from conformance.verdict.report import Report, Result
from oracle.arrays.errors import Unfinished
from refhalide.ir.program import Realizable, Request
from refhalide.support.errors import UnsupportedError, UsageError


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

    `backend` is a name, a function from arrays to arrays, a Backend, or a list of these. `sizes` is what `realize`
    takes. Buffers give the region and its starting contents, and are left as they are.

    Every point is compared. If the oracle cannot finish within the memory limit, or within `timeout` seconds and at
    least two minutes, each result is `unavailable`. `full` lifts its time limit.

    An algorithm with no defined value is no backend's fault, so it raises UndefinedError and gets no report.
    """
    if not hasattr(f, "_request"):
        kind = f"{type(f).__module__}.{type(f).__qualname__}"
        raise TypeError(f"Expected a Func or a Pipeline built with `import refhalide as hl`, and got a {kind}.")
    backends = backend if isinstance(backend, list | tuple) else [backend]
    return check_request(f._request(sizes), backends, Settings(full, ulp, atol, fast_math, timeout))


def assert_conforms(f: Realizable, sizes: Any = (), backend: Any = "replay", **options: Any) -> Report:
    """As `check`, but raises AssertionError unless every backend ran and matched."""
    __tracebackhide__ = True
    report = check(f, sizes, backend, **options)
    if not report:
        raise AssertionError(str(report))
    return report


def check_request(request: Request, given: Sequence[Any], settings: Settings, origin: Origin | None = None) -> Report:
    if not given:
        raise UsageError("Name at least one backend to check.")
    if not all(array.data.size for arrays in request.outputs.values() for array in arrays):
        raise UsageError("The output has no points, so there is nothing to compare. Every extent must be at least 1.")
    found = [_found(each) for position, each in enumerate(given) if each not in given[:position]]
    if all(isinstance(backend, Result) for _, backend in found):
        return Report(tuple(result for _, result in found if isinstance(result, Result)))
    try:
        reference = reference_for(request, settings)
    except Unfinished as error:
        return Report(tuple(each if isinstance(each, Result) else failure(name, error) for name, each in found))
    settings = replace(settings, pads_outputs=False)
    return Report(
        tuple(
            backend if isinstance(backend, Result) else _explained(name, backend, request, reference, settings, origin)
            for name, backend in found
        )
    )


def _found(given: Any) -> tuple[str, Backend | Result]:
    try:
        return name_of(given), find_backend(given)
    except UnsupportedError as error:
        return name_of(given), failure(name_of(given), error)


def _explained(
    name: str, backend: Backend, request: Request, reference: Reference, settings: Settings, origin: Origin | None
) -> Result:
    result = judge(name, backend, request, reference, settings, origin)
    if result.status != "mismatch" or not compiles(backend):
        return result
    settings = replace(settings, keep=None, pads_outputs=True)
    if origin and runs_the_source(backend) and judge(name, backend, request, reference, settings).status == "match":
        cause = (
            f"Given the calls as refhalide read them, Halide matches. So the two read {origin.path.name} differently, "
            "or it makes different data each time that it runs."
        )
        return with_lines(result, [cause])
    others = [_found(each) for each in getattr(backend, "second_opinions", ())]

    def statuses_elsewhere(on_host: Request) -> dict[str, str]:
        expected = reference_for(on_host, settings)
        return {
            name: (each if isinstance(each, Result) else judge(name, each, on_host, expected, settings)).status
            for name, each in others
        }

    def status_of(part: Request) -> str:
        return judge(name, backend, part, reference_for(part, settings), settings).status

    if others:
        result = with_lines(result, second_opinions(request, statuses_elsewhere))
    return with_lines(result, first_wrong_stage(request, status_of))
