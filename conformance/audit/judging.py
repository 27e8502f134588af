"""The verdict on one recording."""

import contextlib
import io
import signal
import time
import traceback
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from conformance.audit.places import Place, place_of
from conformance.audit.sharing import shared_inputs
from conformance.backends.finished import Finished
from conformance.backends.halide.lowered import LoweredBackend
from conformance.backends.protocol import compiles
from conformance.backends.registry import find_backend
from conformance.backends.replay import ReplayBackend
from conformance.errors import FailureKind
from conformance.spec.externs import Models, lacking, no_model, supply
from conformance.spec.recorded import buffers_over, target_of
from conformance.support import progress
from conformance.support.settings import Settings
from conformance.verdict.blame import blame
from conformance.verdict.causes import Diagnosis
from conformance.verdict.judging import failure, judge, shows_through, with_lines
from conformance.verdict.reference import Reference, reference_for
from conformance.verdict.report import Result
from refhalide import Pipeline
from refhalide.interop.hlpipe.pipelines import Loaded
from refhalide.interop.recordings.pipelines import loaded_from
from refhalide.interop.recordings.reading import Memory, Recording, read_recording
from refhalide.ir.program import Request
from refhalide.support.errors import HalideError, InputBoundsError, UndefinedError, UnsupportedError

_FAILURES = ("mismatch", "fault")
_DEVICES_THAT_IGNORE_STRICT_FLOAT = {"opencl", "metal", "vulkan", "d3d12compute", "webgpu"}


@dataclass(frozen=True)
class Plan:
    """`backends` are run besides the replay. `externs` are the files of --extern."""

    settings: Settings
    backends: tuple[str, ...] = ()
    externs: tuple[Path, ...] = ()


@dataclass(frozen=True)
class Verdict:
    """`is_checked` says that some output was compared, or that the algorithm is undefined.

    A call that failed is `refused` and not checked, since the program may expect that.
    """

    path: Path
    name: str
    place: Place
    status: str
    message: str
    is_checked: bool = False
    first_wrong_pass: str | None = None
    seconds: float = field(default=0, compare=False)


class _TimeUp(BaseException):
    """Not an Exception, so that nothing on the way takes it for a backend's failure."""


def verdict_on(plan: Plan, path: Path) -> Verdict:
    """It raises nothing: one recording must not stop the others from being judged."""
    start = time.monotonic()
    verdict = Verdict(path, "", place_of({}), "unavailable", "")
    try:
        recording = read_recording(path)
        verdict = replace(verdict, name=recording.name.partition("$")[0], place=place_of(recording.place))
        if recording.error is not None:
            said = recording.error.removeprefix("Error:").strip().partition("\n")[0]
            return replace(verdict, status="refused", message=f"The call failed, so there is no output. {said}")
        with progress.hidden(), contextlib.redirect_stdout(io.StringIO()):
            result, is_checked = _Call(plan, recording, verdict.place).judged()
        verdict = replace(verdict, status=result.status, message=result.message, is_checked=is_checked)
        verdict = replace(verdict, first_wrong_pass=result.first_wrong_pass)
    except HalideError as error:
        verdict = replace(verdict, message=error.message)
    except Exception as error:
        where = traceback.extract_tb(error.__traceback__)[-1]
        said = f"{type(error).__name__}: {error}, in {Path(where.filename).name}:{where.lineno}"
        verdict = replace(verdict, message=f"refhalide failed on it, with {said}")
    return replace(verdict, seconds=time.monotonic() - start)


@contextlib.contextmanager
def _within(seconds: float, what: str) -> Iterator[None]:
    def stop(*_: object) -> None:
        raise _TimeUp

    before = signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds, 1)
    try:
        yield
    except _TimeUp:
        raise UnsupportedError(f"{what} would take over {seconds:g} s. Raise --timeout.") from None
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


@cache
def _models(paths: tuple[Path, ...]) -> Models:
    return Models(paths)


def _returning(outputs: Sequence[Memory]) -> Finished:
    return Finished([each.array.data.T for each in outputs])


class _Call:
    def __init__(self, plan: Plan, recording: Recording, place: Place) -> None:
        self._plan = plan
        self._recording = recording
        self._place = place
        self._seconds = plan.settings.timeout
        self._notes: list[str] = []
        features = set(recording.target.split("-"))
        is_strict = "strict_float" in features and not features & _DEVICES_THAT_IGNORE_STRICT_FLOAT
        self._as_built = replace(plan.settings, fast_math=not is_strict, oracle_seconds=self._seconds)
        # Why the schedule cannot be replayed, if it cannot.
        self._unscheduled = ""

    def judged(self) -> tuple[Result, bool]:
        """The verdict, and whether anything was checked."""
        with _within(self._seconds, "Reading it"):
            loaded = self._loaded()
        pipeline, wanted, unchecked = self._checkable(loaded)
        if not wanted:
            raise UnsupportedError(unchecked[0])
        target = target_of(self._recording, loaded.pipeline)
        if self._recording.sizes is None:
            target = [target[position] for position in wanted]
        after = [self._recording.after[position] for position in wanted] if self._recording.after else []
        try:
            with _within(2 * self._seconds, "The oracle"):
                supply(pipeline, target, loaded.externs, _models(self._plan.externs), not self._unscheduled)
                request, reference = self._reference(pipeline, target, after)
        except UndefinedError as error:
            return self._undefined(error), True
        result = self._on_every_backend(loaded, request, reference, after)
        result = with_lines(result, [*unchecked, *loaded.notes, *self._notes])
        is_checked = result.status != "unavailable"
        return replace(result, status="unavailable") if unchecked and result.status == "match" else result, is_checked

    def _loaded(self) -> Loaded:
        """Halide took the schedule, so whatever we make of it, the outputs can still be held to the algorithm."""
        try:
            return loaded_from(self._recording, self._place.source)
        except HalideError as error:
            self._unscheduled = error.message.removeprefix("The pipeline cannot be loaded. ")
        return loaded_from(self._recording, self._place.source, with_schedule=False)

    def _checkable(self, loaded: Loaded) -> tuple[Pipeline, list[int], list[str]]:
        """The outputs that need no extern without a model, their buffers' positions, and a sentence on each other."""
        kept = []
        positions: list[int] = []
        unchecked = []
        position = 0
        for func in loaded.pipeline.outputs():
            if extern := lacking(func, loaded.externs, _models(self._plan.externs)):
                unchecked.append(f"{func.name().partition('$')[0]} was not checked. {no_model(extern).message}")
            else:
                kept.append(func)
                positions += range(position, position + len(func.types()))
            position += len(func.types())
        return Pipeline(kept) if unchecked else loaded.pipeline, positions, unchecked

    def _reference(self, pipeline: Pipeline, target: Any, after: Sequence[Memory]) -> tuple[Request, Reference]:
        request = pipeline._request(target)
        try:
            return request, reference_for(request, self._as_built)
        except UndefinedError as undefined:
            if request.supplied or not after or not shows_through(replace(request, supplied=True)):
                raise
            # The program may mean to leave points of a new buffer unwritten. Whatever they hold is then right.
            request = pipeline._request(buffers_over(pipeline, after))
            reference = reference_for(request, self._as_built)
            if judge("", _returning(after), request, reference, self._as_built).status != "match":
                raise undefined from None
            self._notes.append("It leaves some points of its output unwritten, and those were not judged.")
            return request, reference

    def _undefined(self, error: UndefinedError) -> Result:
        if isinstance(error, InputBoundsError) and "no_asserts" not in self._recording.target:
            raise UnsupportedError(f"Halide's own check of bounds passed, and the oracle's does not. {error.message}")
        return Result("", "refused", 0, f"The program is undefined: {error.message}")

    def _on_every_backend(
        self, loaded: Loaded, request: Request, reference: Reference, after: Sequence[Memory]
    ) -> Result:
        if not any(each.data.size for arrays in request.outputs.values() for each in arrays):
            raise UnsupportedError("Its output has no points.")
        replayed = self._replayed(request, reference)
        if after:
            with _within(2 * self._seconds, "The oracle's intervals"):
                real = judge("", _returning(after), request, reference, self._as_built)
        else:
            real = self._never_returned(request, reference)
        if real.status == "mismatch":
            real = self._explained(real, replayed, loaded, request, reference)
        if replayed.status not in ("match", *_FAILURES):
            self._notes.append(f"The schedule was not replayed: {replayed.message.splitlines()[0]}")
        others = [replayed, *(self._on(name, request, reference) for name in self._plan.backends)]
        failed = [each for each in (real, *others) if each.status in _FAILURES]
        lines = [str(each) for each in others if each.status in _FAILURES or each.backend != "replay"]
        first = failed[0] if failed else real
        return replace(with_lines(real, lines), status=first.status, first_wrong_pass=first.first_wrong_pass)

    def _replayed(self, request: Request, reference: Reference) -> Result:
        if self._unscheduled:
            return Result("replay", "unavailable", 0, self._unscheduled)
        try:
            with _within(self._seconds, "The replay"):
                return judge("replay", ReplayBackend(), request, reference, self._as_built)
        except UnsupportedError as error:
            return failure("replay", error)

    def _on(self, name: str, request: Request, reference: Reference) -> Result:
        if self._unscheduled:
            return Result(name, "unavailable", 0, self._unscheduled)
        try:
            backend = find_backend(name)
        except UnsupportedError as error:
            return failure(name, error)
        start = time.monotonic()
        result = replace(judge(name, backend, request, reference, self._plan.settings), request=request)
        if result.status in _FAILURES and compiles(backend):
            return Diagnosis(backend, self._plan.settings, time.monotonic() - start).explained(result, reference, None)
        return result

    def _never_returned(self, request: Request, reference: Reference) -> Result:
        """Something else may have ended the program, so it is a fault only if Halide fails on it again.

        A second run that is only slow shows nothing.
        """
        again = self._on("halide", request, reference)
        said = "The program ended during this call."
        if again.cause and again.cause.kind not in (FailureKind.MISMATCH, FailureKind.HANG):
            return replace(again, message=f"{said} Run again, it fails too:\n{again.message}")
        return Result("", "unavailable", 0, said)

    def _explained(
        self, real: Result, replayed: Result, loaded: Loaded, request: Request, reference: Reference
    ) -> Result:
        """A mismatch, unless it may have a cause that is not the pipeline's."""
        if shared := shared_inputs(self._recording, loaded):
            said = (
                f"An output shares memory with the input {shared[0]}, and the schedule reads it after writing there. "
                "So the answer depends on the schedule."
            )
            return replace(real, status="fault", message=f"{said}\n{real.message}")
        if self._recording.has_custom_passes:
            return _doubted(real, "It has a custom lowering pass, which may change what it means.")
        if loaded.externs and self._as_built.fast_math and any(map(_takes_floats, loaded.externs)):
            return _doubted(real, "Rounding is not followed through an extern.")
        if replayed.status != "match":
            return real
        try:
            target = "-".join(word for word in self._recording.target.split("-") if word not in ("jit", "user_context"))
            found = blame(real, LoweredBackend(target), request, reference, self._as_built, None)
        except HalideError:
            return real
        return replace(with_lines(real, found.lines), first_wrong_pass=found.name)


def _doubted(result: Result, reason: str) -> Result:
    return replace(result, status="unavailable", message=f"{reason}\n{result.message}")


def _takes_floats(extern: Any) -> bool:
    types = [type_ for each in extern.arguments for type_ in (each.types() if hasattr(each, "types") else ())]
    return any(type_.is_float() for type_ in types)
