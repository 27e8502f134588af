"""One backend's verdict on one request."""

import traceback
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from conformance.backends.protocol import Backend, Build, Job
from conformance.backends.replay import ReplayBackend
from conformance.errors import BackendFault, Cause, FailureKind, cause_of, status_of
from conformance.scripts.origin import Origin
from conformance.scripts.running import is_ours, users_line
from conformance.support.settings import Settings
from conformance.verdict.comparison import compare, leeway_for
from conformance.verdict.reference import Reference, with_own_outputs
from conformance.verdict.report import Result
from oracle.arrays.errors import Unfinished
from refhalide.ir.expr import Op
from refhalide.ir.program import Request
from refhalide.support.errors import HalideError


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
    actual = with_own_outputs(request) if shows_through(request) else spoiled(request, reference.expected)
    job = Job(actual, settings, origin, build)
    try:
        run_job(backend, job)
    except HalideError as error:
        return failure(name, error, job._notes if isinstance(error, BackendFault) else ())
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
    return replace(result, status="mismatch", cause=Cause(FailureKind.MISMATCH)) if result.mismatches else result


def with_lines(result: Result, lines: Sequence[str]) -> Result:
    return replace(result, message="\n".join([result.message, *lines]))


def shows_through(request: Request) -> bool:
    """Whether the right answer may keep some of what the outputs held beforehand."""
    definitions = [each for stages in request.program.algorithm.values() for each in stages]
    nodes = (node for definition in definitions for node in definition.nodes)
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
