"""Runs the oracle and each backend on one request, and gives the verdicts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from conformance import progress
from conformance.backends import Backend, find_backend
from conformance.comparison import describe_mismatch, differing
from conformance.errors import UsageError, status_of
from conformance.report import Report, Result
from conformance.tolerance import tolerances
from oracle.queries import fill
from refhalide.ir.errors import HalideError, UnsupportedError
from refhalide.ir.program import Array, Realizable, Request


def check(f: Realizable, sizes: Any = (), backend: str | Sequence[str] = "replay") -> Report:
    """Compares each backend's output for the Func or Pipeline `f` with the oracle's, at every point.

    `sizes` is what `realize` takes. Buffers give the region and its starting contents, and are left as they are.
    An algorithm with no defined value is no backend's fault, so it raises UndefinedError and gets no report.
    """
    if not hasattr(f, "_request"):
        kind = f"{type(f).__module__}.{type(f).__qualname__}"
        raise TypeError(f"Expected a Func or a Pipeline built with `import refhalide as hl`, and got a {kind}.")
    return check_request(f._request(sizes), [backend] if isinstance(backend, str) else backend)


def assert_conforms(f: Realizable, sizes: Any = (), backend: str | Sequence[str] = "replay") -> Report:
    """As `check`, but raises AssertionError unless every backend ran and matched."""
    __tracebackhide__ = True
    report = check(f, sizes, backend)
    if not report:
        raise AssertionError(str(report))
    return report


def check_request(request: Request, names: Sequence[str]) -> Report:
    if not names:
        raise UsageError("Name at least one backend to check.")
    if not all(array.data.size for array in _outputs(request)):
        raise UsageError("The output has no points, so there is nothing to compare. Every extent must be at least 1.")
    backends: dict[str, Backend] = {}
    results: dict[str, Result] = {}
    for name in names:
        try:
            backends[name] = find_backend(name)
        except UnsupportedError as error:
            results[name] = failure(name, error)
    if backends:
        expected = _copy(request)
        with progress.counting("oracle", sum(arrays[0].data.size for arrays in request.outputs.values())) as advance:
            fill(expected, advance)
        for name, backend in backends.items():
            blank = _copy(request) if request.supplied else _spoiled(expected)
            results[name] = _judge(name, backend, blank, expected)
    return Report(tuple(results[name] for name in dict.fromkeys(names)))


def failure(backend: str, error: HalideError) -> Result:
    return Result(backend, status_of(error), 0, str(error))


def _outputs(request: Request) -> Iterator[Array]:
    return (array for arrays in request.outputs.values() for array in arrays)


def _copy(request: Request) -> Request:
    outputs = {
        func: tuple(Array(array.data.copy(order="K"), array.mins) for array in arrays)
        for func, arrays in request.outputs.items()
    }
    return replace(request, outputs=outputs, result=None)


def _spoiled(expected: Request) -> Request:
    """Outputs with every bit wrong, so that a point which the backend never stores cannot match by luck."""
    request = _copy(expected)
    for array in _outputs(request):
        bits = array.data if array.data.dtype == bool else array.data.view(f"u{array.data.itemsize}")
        np.invert(bits, out=bits)
    return request


def _judge(name: str, backend: Backend, actual: Request, expected: Request) -> Result:
    try:
        with progress.waiting(name):
            caveats = backend(actual)
    except HalideError as error:
        return failure(name, error)
    mismatches, lines = _compare(expected, actual)
    return Result(name, "mismatch" if mismatches else "match", mismatches, "\n".join([*lines, *caveats]))


def _compare(expected: Request, actual: Request) -> tuple[int, list[str]]:
    program = expected.program
    allowed = tolerances(program)
    mismatches, lines = 0, []
    for func, arrays in expected.outputs.items():
        for index, (right, got) in enumerate(zip(arrays, actual.outputs[func], strict=True)):
            name = program.names[func] + (f".{index}" if len(arrays) > 1 else "")
            type_, tolerance = program.functions[func].types[index], allowed.get((func, index))
            inexact = differing(right.data, got.data, type_)
            wrong = differing(right.data, got.data, type_, tolerance.ulps) if tolerance else inexact
            mismatches += int(np.count_nonzero(wrong))
            if wrong.any():
                lines.append(describe_mismatch(name, right, got, wrong))
            else:
                points = f"all {wrong.size:,} points" if wrong.size > 1 else "its one point"
                lines.append(f"{name} {'agrees with' if tolerance else 'equals'} the oracle at {points}.")
            if tolerance:
                lines.append(
                    f"A tolerance of {tolerance.ulps} ULP is in force, since {name} depends on "
                    f"{', '.join(sorted(tolerance.causes))}. Points that needed it: {(inexact & ~wrong).sum():,}."
                )
    return mismatches, lines
