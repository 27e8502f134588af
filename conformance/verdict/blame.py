"""Runs Halide's statement after each pass, to find the pass that broke a pipeline."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from numpy.typing import NDArray

from conformance.backends.halide.lowered import GUESSED, Lowering, lowering_of
from conformance.backends.protocol import Backend, Job
from conformance.backends.registry import halide_target
from conformance.diagnosis.changes import changes_around, wrong_store
from conformance.diagnosis.known_faults import Known, Signs, recognised
from conformance.diagnosis.passes import Turn, find_turn
from conformance.errors import FailureKind
from conformance.recipes.recording import recipe_of
from conformance.scripts.origin import Origin
from conformance.support.settings import Settings
from conformance.verdict.judging import judge
from conformance.verdict.reference import Reference, with_own_outputs
from conformance.verdict.report import Result
from refhalide.interop.stmt.passes import Pass
from refhalide.interop.stmt.running import Arguments, Interpreter
from refhalide.interop.stmt.scope import StatementFinding
from refhalide.ir.program import Request
from refhalide.support.errors import HalideError

MOST_SECONDS = 25.0


@dataclass(frozen=True)
class Blame:
    """`lines` are for the verdict. `wrong_line` is that of the first wrong statement, whole."""

    lines: Sequence[str] = ()
    turn: Turn | None = None
    wrong_line: str = ""
    known: Known | None = None

    @property
    def name(self) -> str | None:
        return self.turn.name if self.turn else None


def blame(
    failure: Result, backend: Backend, request: Request, reference: Reference, settings: Settings, origin: Origin | None
) -> Blame:
    """It is empty for a backend that Halide does not compile for."""
    target = halide_target(backend, settings.fast_math)
    kind = failure.cause and failure.cause.kind
    if not target or kind is FailureKind.STOPPED_OVERRUN:
        return Blame()
    job = Job(with_own_outputs(request), replace(settings, timeout=min(settings.timeout, MOST_SECONDS)), origin)
    try:
        found = Search(lowering_of(job, target, every_pass=True), job, reference).blame()
    except HalideError as error:
        reason = f"Halide's first wrong pass was not found. {error.message.splitlines()[0]}"
        found = Blame([] if kind is FailureKind.INTERNAL_ERROR else [reason])
    recipe, said = recipe_of(request), "\n".join([failure.message, *found.lines, found.wrong_line])
    known = recognised(Signs(recipe, recipe.features, found.turn.suspects if found.turn else (), said, target))
    return replace(found, lines=[*found.lines, known.sentence], known=known) if known else found


@dataclass
class _Statement:
    """A backend that runs one statement, with the outputs as large as the last one asks."""

    interpreter: Interpreter
    lowering: Lowering
    enlarged: Arguments
    line_of_finding: int | None = None

    def run(self, job: Job) -> list[NDArray[Any]]:
        arguments = replace(self.lowering.arguments(job), enlarged=self.enlarged.enlarged)
        try:
            outputs = [each.T for each in self.interpreter.run(arguments)]
        except StatementFinding as finding:
            self.line_of_finding = finding.line
            raise
        if self.interpreter.has_guessed:
            job._doubt = GUESSED
        return outputs


class Search:
    """The statements of one lowering, each judged when it is asked about."""

    def __init__(self, lowering: Lowering, job: Job, reference: Reference) -> None:
        self._lowering = lowering
        self._job = job
        self._reference = reference
        self._deadline = time.monotonic() + job.timeout
        self._parsed = cache(lambda each: Interpreter(each.statement))
        self._statements: dict[Pass, _Statement] = {}
        self.results: dict[Pass, Result] = {}
        self._arguments = self._interpreter(lowering.passes[-1]).with_outputs_enlarged(lowering.arguments(job))

    def blame(self) -> Blame:
        turn = find_turn(self._lowering.passes, self.is_right)
        last = self.results[self._lowering.passes[-1]]
        if turn is None or last.status == "refused":
            raise HalideError(last.message)
        if turn.wrong is None:
            return Blame([turn.sentence], turn)
        lines = [turn.sentence]
        if turn.between:
            lines.append(self.results[turn.between[-1]].message.splitlines()[0])
        if turn.right and self.results[turn.right].status == "refused":
            lines.append("Before it, an assertion stops the pipeline.")
        if (symptom := self.results[turn.wrong]).status == "fault":
            lines += [f"  {each}" for each in symptom.message.splitlines() if not each.startswith(" ")]
        if not turn.right or turn.between or (line := self._wrong_line(turn.right, turn.wrong)) is None:
            return Blame(lines, turn)
        lines.append("What it changed, near the line that goes wrong (>):")
        lines += [f"  {each}" for each in changes_around(turn.right.text, turn.wrong.text, line)]
        return Blame(lines, turn, turn.wrong.statement.lines[line])

    def _interpreter(self, after: Pass) -> Interpreter:
        interpreter = self._parsed(after)
        interpreter.seconds = self._deadline - time.monotonic()
        return interpreter

    def is_right(self, after: Pass) -> bool | None:
        job = self._job
        try:
            backend = self._statements[after] = _Statement(self._interpreter(after), self._lowering, self._arguments)
            result = judge("", backend, job._request, self._reference, job._settings)
        except HalideError as error:
            result = Result("", "unavailable", 0, error.message)
        if time.monotonic() > self._deadline:
            raise HalideError(f"The search would take over {job.timeout:g} s. Try a smaller size.")
        self.results[after] = result
        # A statement that stops at an assertion gives no wrong value.
        return None if result.status == "unavailable" else result.status in ("match", "refused")

    def _wrong_line(self, right: Pass, wrong: Pass) -> int | None:
        if (line := self._statements[wrong].line_of_finding) is not None:
            return line
        try:
            return wrong_store(self._interpreter(right), self._interpreter(wrong), self._arguments)
        except HalideError:
            return None
