"""Each failure has a kind, and shrinking keeps it."""

import pickle
import typing

import numpy as np
import pytest

import conformance
import refhalide as hl
from conformance.backends.halide import client
from conformance.errors import BackendFault, Cause, FailureKind, cause_of
from conformance.fuzz.reproducers import signature
from conformance.fuzz.shrinking import Failing, shrunk
from conformance.recipes.recording import recipe_of
from conformance.support.settings import Settings
from conformance.verdict.blame import Blame
from conformance.verdict.judging import judge
from conformance.verdict.reference import reference_for
from refhalide.execute import Finding

ABORT = "import os; os.write(2, {!r}.encode()); os.abort()"


def ramp():
    x, f = hl.Var("x"), hl.Func("f")
    f[x] = x
    return f


@pytest.mark.parametrize(
    ("backend", "cause"),
    [
        (lambda: np.int32([0, 1, 2]), None),
        (lambda: np.int32([0, 1, 3]), Cause(FailureKind.MISMATCH)),
        (lambda: np.int32([0, 1]), Cause(FailureKind.BAD_RETURN)),
        (lambda: 1 // 0, Cause(FailureKind.EXCEPTION, "ZeroDivisionError")),
        ("command:true {output}", Cause(FailureKind.BAD_RETURN)),
        ("command:false {output}", Cause(FailureKind.CRASH, "exit status 1")),
        ("command:sh -c 'kill -SEGV $$' {output}", Cause(FailureKind.CRASH, "SIGSEGV")),
    ],
)
def test_a_result_has_its_cause_and_no_key_for_it(backend, cause):
    [result] = conformance.check(ramp(), [3], backend).results
    assert result.cause == cause
    assert "cause" not in result.as_data()


def test_a_hang():
    [result] = conformance.check(ramp(), [3], "command:sh -c 'sleep 60' {output}", timeout=0.1).results
    assert result.cause == Cause(FailureKind.HANG)


def test_each_finding_of_the_sanitizer_has_its_own_kind():
    kinds = typing.get_args(typing.get_type_hints(Finding.__init__)["kind"])
    assert len({cause_of(Finding(kind, "")) for kind in kinds}) == len(kinds) > 0


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("__import__('os').abort()", Cause(FailureKind.CRASH, "SIGABRT")),
        (ABORT.format("python: IR.cpp:12: f(): Assertion `x' failed."), Cause(FailureKind.INTERNAL_ERROR, "IR.cpp:12")),
        (ABORT.format("LLVM ERROR: Cannot select: t12"), Cause(FailureKind.CRASH, "LLVM ERROR: Cannot select")),
        ("raise hl.HalideError('Internal Error at src/Lower.cpp:7')", Cause(FailureKind.INTERNAL_ERROR, "Lower.cpp:7")),
    ],
)
def test_a_fault_in_the_worker(halide, body, cause):
    with pytest.raises(BackendFault) as raised:
        client.call(f"def run(hl): {body}", "run")
    assert pickle.loads(pickle.dumps(raised.value)).cause == cause


class TwoFaults:
    """It fails in one way from 5 points up, and in another below that, with the same words."""

    def __init__(self, wide, narrow):
        self.wide, self.narrow = wide, narrow

    def run(self, job):
        kind, detail = self.wide if job.size[0] >= 5 else self.narrow
        raise BackendFault(kind, "The code went wrong.", detail=detail)


@pytest.mark.parametrize(
    ("wide", "narrow", "least"),
    [
        (Cause(FailureKind.OVERRUN), Cause(FailureKind.OVERRUN), 1),
        (Cause(FailureKind.OVERRUN), Cause(FailureKind.DIVISION_BY_ZERO), 5),
        (Cause(FailureKind.CRASH, "SIGSEGV"), Cause(FailureKind.CRASH, "SIGFPE"), 5),
    ],
)
def test_shrinking_does_not_swap_one_fault_for_another(wide, narrow, least):
    backend = TwoFaults(wide, narrow)
    request = ramp()._request([40])
    reference = reference_for(request, Settings(full=True))
    failing = Failing(recipe_of(request), judge("two", backend, request, reference, Settings()), reference)
    found = shrunk(failing, backend, Settings())
    assert (found.result.cause, found.recipe.region.data.shape) == (wide, (least,))
    assert signature(found, Blame()) == f"{wide} with no schedule"
