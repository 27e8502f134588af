"""Does Halide's statement, as we interpret it, do what Halide's compiled code does?"""

from typing import Any

import numpy as np

from conformance.backends.halide.jit import JitBackend, as_built
from conformance.backends.halide.lowered import LoweredBackend, Lowering, lowering_of
from conformance.backends.protocol import Backend, Job
from conformance.fuzz.agreement.outcome import Outcome, of_result
from conformance.support.settings import Settings
from conformance.verdict.blame import Search
from conformance.verdict.judging import judge
from conformance.verdict.reference import reference_for, with_own_outputs
from refhalide.ir.program import Request
from refhalide.support.errors import HalideError

_BOTH, _PASSES = "lowered, and the JIT", "the passes before a right last statement"


class _Kept:
    """A backend that keeps what another returns."""

    def __init__(self, backend: Backend) -> None:
        self.outputs: Any = None
        self._backend = backend

    def run(self, job: Job) -> Any:
        self.outputs = self._backend.run(job)
        return self.outputs


def against_the_jit(request: Request, settings: Settings) -> list[Outcome]:
    """It is a failure if the statement has no finding, and is wrong in another way than the compiled code."""
    reference = reference_for(request, settings)
    ours, theirs = _Kept(LoweredBackend()), _Kept(JitBackend())
    lowered, jit = (judge("", each, request, reference, settings) for each in (ours, theirs))
    label = f"{of_result(lowered).label}, and {of_result(jit).label}"
    is_same = True
    if lowered.status == "mismatch" and theirs.outputs is not None:
        is_same = all(np.array_equal(*pair, equal_nan=True) for pair in zip(ours.outputs, theirs.outputs, strict=True))
        label += ", with the same values" if is_same else ", with other values"
    return [Outcome(_BOTH, label, f"{lowered.message}\n{jit.message}", not is_same)]


def after_every_pass(request: Request, target: str) -> list[Outcome]:
    """Blame bisects, so it relies on the statements that lead to a right one being right too."""
    job = Job(with_own_outputs(request), Settings())
    try:
        lowering = lowering_of(job, as_built(target, False), every_pass=True)
        return _each_pass(lowering, Search(lowering, job, reference_for(request, Settings())))
    except HalideError as error:
        return [Outcome("left out", "not lowered, or too slow", error.message)]


def _each_pass(lowering: Lowering, search: Search) -> list[Outcome]:
    if not search.is_right(last := lowering.passes[-1]) or search.results[last].status == "refused":
        return [of_result(search.results[last])._replace(check="a last statement that is not right", is_failure=False)]
    verdicts = {each: search.is_right(each) for each in lowering.passes}
    for verdict, label in ((False, "wrong"), (None, "cannot be run")):
        if first := next((each for each in verdicts if verdicts[each] is verdict), None):
            return [Outcome(_PASSES, f"{label} after {first.name}", search.results[first].message, verdict is False)]
    return [Outcome(_PASSES, "all right")]
