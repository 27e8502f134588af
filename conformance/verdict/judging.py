"""One backend's verdict on one request."""

import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from conformance.backends.native.shipped import FileBackend
from conformance.backends.protocol import Backend, Build, Job
from conformance.backends.replay import ReplayBackend
from conformance.errors import BackendFault, Cause, FailureKind, cause_of, status_of
from conformance.scripts.origin import Origin
from conformance.scripts.running import is_ours, users_line
from conformance.spec.widening import widened_for_a_backend
from conformance.support.settings import Settings
from conformance.verdict.comparison import compare, leeway_for
from conformance.verdict.reference import Reference, with_own_outputs
from conformance.verdict.report import Result
from oracle.arrays.errors import Unfinished
from refhalide.ir.definition import nodes_in
from refhalide.ir.expr import Op
from refhalide.ir.program import Request
from refhalide.support.errors import HalideError

_MOST_WIDENINGS = 32


def failure(backend: str, error: HalideError, notes: Sequence[str] = ()) -> Result:
    return Result(backend, status_of(error), 0, "\n".join([str(error), *notes]), cause=cause_of(error))


def judge(
    name: str,
    backend: Backend,
    request: Request,
    reference: Reference,
    settings: Settings,
    origin: Origin | None = None,
    build: Build | None = None,
) -> Result:
    """With a `build` that an earlier request of the same Program has used, the backend runs the same code."""
    try:
        variants = backend.variants if isinstance(backend, FileBackend) else []
    except HalideError as error:
        return failure(name, error)
    if len(variants) > 1:
        return _of_all({each.name: judge(name, each, request, reference, settings, origin, build) for each in variants})
    actual = with_own_outputs(request) if shows_through(request) else spoiled(request, reference.expected)
    job = Job(actual, settings, origin, build)
    try:
        run_job(backend, job)
    except HalideError as error:
        return failure(name, error, [*job._notes, *job._hints] if isinstance(error, BackendFault) else ())
    # The backend may have found that its code does not keep to StrictFloat.
    settings = job._settings
    leeway = leeway_for(request.program, settings, isinstance(backend, ReplayBackend))
    try:
        comparisons = [compare(each, reference, actual, settings, leeway) for each in actual.elements()]
    except Unfinished as error:
        return failure(name, error)
    result = Result(
        name,
        "unavailable" if any(each.is_vacuous for each in comparisons) else "match",
        sum(each.wrong for each in comparisons),
        "\n".join([*[line for each in comparisons for line in each.lines], *job._notes]),
        oracle_points=sum(arrays[0].data.size for arrays in actual.outputs.values()),
        undecided_points=sum(each.undecided for each in comparisons),
        unreached=job._unreached,
        has_intervals=any(each.has_intervals for each in comparisons),
    )
    if not result.mismatches:
        return result
    if job._doubt:
        return Result(name, "unavailable", 0, f"The values differ, which proves nothing here. {job._doubt}")
    return replace(with_lines(result, job._hints), status="mismatch", cause=Cause(FailureKind.MISMATCH))


def judge_widening(judge_one: Callable[[Request], Result], request: Request) -> Result:
    """A backend's own bounds inference may ask more of a seeded input than ours did. The result has the request."""
    for _ in range(_MOST_WIDENINGS):
        result = judge_one(request)
        is_too_small = result.status == "refused" or (result.cause and result.cause.kind is FailureKind.STOPPED_OVERRUN)
        if not is_too_small or (wider := widened_for_a_backend(request, result.message)) is request:
            break
        request = wider
    return replace(result, request=request)


def is_sound(request: Request, reference: Reference, backend: Backend) -> bool:
    """Whether the schedule is legal and keeps the answer, so that a failure of `backend` is the backend's own."""
    return (
        isinstance(backend, ReplayBackend)
        or judge("", ReplayBackend(), request, reference, Settings()).status == "match"
    )


def _of_all(results: Mapping[str, Result]) -> Result:
    """The verdict on a library for several targets. A target that cannot run here is listed as never run."""
    failed = [result for result in results.values() if result.status not in ("match", "unavailable")]
    matched = [result for result in results.values() if result.status == "match"]
    if failed or not matched:
        return (failed or list(results.values()))[0]
    lines = [f"{function}: {result.status}." for function, result in results.items()]
    idle = [
        f"{function}: {result.message.splitlines()[0]}" for function, result in results.items() if result not in matched
    ]
    return replace(with_lines(matched[0], lines), unreached=[*matched[0].unreached, *idle])


def with_lines(result: Result, lines: Sequence[str]) -> Result:
    return replace(result, message="\n".join([result.message, *lines]))


def shows_through(request: Request) -> bool:
    """Whether the right answer may keep some of what the outputs held beforehand."""
    nodes = nodes_in(request.program.algorithm)
    return request.supplied and any(isinstance(node, Op) and node.name == "undef" for node in nodes)


def spoiled(request: Request, expected: Request) -> Request:
    """Outputs with every bit wrong, so that a point which the backend never stores cannot match by luck."""
    request = with_own_outputs(replace(request, outputs=expected.outputs))
    for array in (array for arrays in request.outputs.values() for array in arrays):
        bits = array.data if array.data.dtype == bool else array.data.view(f"u{array.data.itemsize}")
        np.invert(bits, out=bits)
    return request


def run_job(backend: Backend, job: Job) -> None:
    """Fills the job's outputs with what the backend returns. Nothing is converted, and nothing broadcast."""
    try:
        with job._own_build:
            returned: Any = backend.run(job)
        is_one = not isinstance(returned, list | tuple) or (len(job.dtypes) == 1 and len(returned) != 1)
        arrays = [np.asarray(each) for each in ([returned] if is_one else returned)]
    except (HalideError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        if is_ours(frames):
            raise
        raised = type(error).__name__
        raise BackendFault(FailureKind.EXCEPTION, f"It raised {raised}: {error}", users_line(frames), raised) from error
    if returned is None or len(arrays) != len(job.dtypes):
        count = 0 if returned is None else len(arrays)
        raise BackendFault(
            FailureKind.BAD_RETURN, f"It returned {count} arrays, and the pipeline has {len(job.dtypes)} outputs."
        )
    for array, output in zip(arrays, job._outputs, strict=True):
        wanted = output.data.T
        if (array.shape, array.dtype.name) != (wanted.shape, wanted.dtype.name):
            is_permuted = array.shape != wanted.shape and sorted(array.shape) == sorted(wanted.shape)
            raise BackendFault(
                FailureKind.BAD_RETURN,
                f"It returned {array.dtype} of shape {array.shape}, and the output is {wanted.dtype} of shape "
                f"{wanted.shape}." + " Axes are Halide's, reversed: [c, y, x]." * is_permuted,
            )
        wanted[...] = array
