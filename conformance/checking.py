"""Runs the oracle and each backend on one request, and gives the verdicts."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from conformance.backends import Backend, find_backend
from conformance.comparison import describe_mismatch, differing, elements
from conformance.errors import UsageError, status_of
from conformance.reference import Reference, reference_for, with_own_outputs
from conformance.report import Report, Result
from refhalide.ir.errors import HalideError, UnsupportedError
from refhalide.ir.program import Array, Realizable, Request


def check(f: Realizable, sizes: Any = (), backend: str | Sequence[str] = "replay", *, full: bool = False) -> Report:
    """Compares each backend's output for the Func or Pipeline `f` with the oracle's.

    Past a fixed budget of work the oracle sees only a sample, and a replay of the plainest schedule stands in for it
    at the other points. The report says so. With `full`, the oracle sees every point, however long that takes.

    `sizes` is what `realize` takes. Buffers give the region and its starting contents, and are left as they are.
    An algorithm with no defined value is no backend's fault, so it raises UndefinedError and gets no report.
    """
    if not hasattr(f, "_request"):
        kind = f"{type(f).__module__}.{type(f).__qualname__}"
        raise TypeError(f"Expected a Func or a Pipeline built with `import refhalide as hl`, and got a {kind}.")
    return check_request(f._request(sizes), [backend] if isinstance(backend, str) else backend, full)


def assert_conforms(
    f: Realizable, sizes: Any = (), backend: str | Sequence[str] = "replay", *, full: bool = False
) -> Report:
    """As `check`, but raises AssertionError unless every backend ran and matched."""
    __tracebackhide__ = True
    report = check(f, sizes, backend, full=full)
    if not report:
        raise AssertionError(str(report))
    return report


def check_request(request: Request, names: Sequence[str], full: bool) -> Report:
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
        reference = reference_for(request, full)
        for name, backend in backends.items():
            blank = with_own_outputs(request) if request.supplied else _spoiled(reference.expected)
            results[name] = _judge(name, backend, blank, reference)
    return Report(tuple(results[name] for name in dict.fromkeys(names)))


def failure(backend: str, error: HalideError) -> Result:
    return Result(backend, status_of(error), 0, str(error))


def _outputs(request: Request) -> Iterator[Array]:
    return (array for arrays in request.outputs.values() for array in arrays)


def _spoiled(expected: Request) -> Request:
    """Outputs with every bit wrong, so that a point which the backend never stores cannot match by luck."""
    request = with_own_outputs(expected)
    for array in _outputs(request):
        bits = array.data if array.data.dtype == bool else array.data.view(f"u{array.data.itemsize}")
        np.invert(bits, out=bits)
    return request


def _judge(name: str, backend: Backend, actual: Request, reference: Reference) -> Result:
    try:
        caveats = backend(actual)
    except HalideError as error:
        return failure(name, error)
    mismatches, lines = _compare(reference, actual)
    seen = sum(int(np.count_nonzero(mask)) for mask in reference.seen.values())
    rest = sum(mask.size for mask in reference.seen.values()) - seen
    if rest:
        fate = "compared with the plain replay" if reference.is_whole else "NOT compared"
        lines.append(f"The oracle saw {seen:,} of {seen + rest:,} points. The other {rest:,} were {fate}.")
    status = "mismatch" if mismatches else "fault" if reference.is_faulty else "match"
    if status == "match" and not reference.is_whole and not all(mask.any() for mask in reference.seen.values()):
        status = "unavailable"
    plain = rest if reference.is_whole else 0
    message = "\n".join([*lines, *reference.notes, *caveats])
    return Result(name, status, mismatches, message, seen, plain, rest - plain)


def _compare(reference: Reference, actual: Request) -> tuple[int, list[str]]:
    mismatches, lines = 0, []
    for each in elements(actual):
        right, got, seen = each.of(reference.expected), each.of(actual), reference.seen[each.func]
        compared = reference.is_whole or seen
        inexact = np.asarray(differing(right.data, got.data, each.type) & compared)
        wrong = np.asarray(differing(right.data, got.data, each.type, each.ulps) & compared) if each.ulps else inexact
        mismatches += int(np.count_nonzero(wrong))
        if wrong.any():
            lines.append(describe_mismatch(each.name, right, got, wrong))
        elif reference.is_whole or seen.any():
            lines.append(f"{each.name} {'agrees with' if each.ulps else 'equals'} {_extent(seen, reference.is_whole)}.")
        if each.tolerance:
            lines.append(
                f"A tolerance of {each.ulps} ULP is in force, since {each.name} depends on "
                f"{', '.join(sorted(each.tolerance.causes))}. Points that needed it: {(inexact & ~wrong).sum():,}."
            )
    return mismatches, lines


def _extent(seen: NDArray[np.bool_], is_whole: bool) -> str:
    """What an output was compared with, and where."""
    count = int(np.count_nonzero(seen))
    if count == seen.size:
        return f"the oracle at all {count:,} points" if count > 1 else "the oracle at its one point"
    sources = [f"the oracle at a sample of {count:,} points"] * bool(count)
    return ", and ".join(sources + [f"the plain replay at {seen.size - count:,} points"] * is_whole)
