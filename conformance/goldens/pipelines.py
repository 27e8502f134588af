"""A pipeline and its goldens: making them from the oracle, and holding a backend to them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from conformance.backends.halide.jit import has_floats
from conformance.backends.protocol import Backend, Job
from conformance.errors import status_of
from conformance.goldens import fingerprints
from conformance.goldens.entries import Entry
from conformance.goldens.fingerprints import Fingerprint
from conformance.goldens.store import Golden
from conformance.images.limits import Limits
from conformance.scripts.origin import Origin
from conformance.spec.widening import widened_for_a_backend
from conformance.support.settings import Settings
from conformance.verdict.comparison import Comparison, compare, leeway_for
from conformance.verdict.judging import run_job, spoiled
from conformance.verdict.reference import Reference, reference_for, with_own_outputs
from refhalide.ir.program import Request
from refhalide.support.errors import HalideError, UsageError


@dataclass(frozen=True)
class Subject:
    """The first output's golden has the `stem`, and each further one adds its number. `accept` is the command for that.

    `then` is what the goldens were made from, if that is known, and `now` what they would be made from.
    """

    folder: Path
    stem: str
    title: str
    request: Request
    limits: Limits
    accept: str
    then: Fingerprint | None
    now: Fingerprint
    has_generator_params: bool = False

    @cached_property
    def goldens(self) -> list[Golden]:
        return [self._golden(number) for number in range(1, len(arrays_of(self.request)) + 1)]

    def _golden(self, number: int) -> Golden:
        return Golden(self.folder, self.stem if number == 1 else f"{self.stem}#{number}")

    def _stored(self) -> list[NDArray[Any]]:
        """Nothing, unless there is a readable golden for each output."""
        try:
            arrays = [golden.read() for golden in self.goldens]
        except UsageError:
            return []
        return [] if any(array is None for array in arrays) else [array for array in arrays if array is not None]

    def _extra(self) -> Iterator[Path]:
        """The goldens of outputs that the pipeline no longer has."""
        number = len(self.goldens)
        while files := self._golden(number := number + 1).files():
            yield from files

    @cached_property
    def _reference(self) -> Reference:
        return reference_for(self.request, Settings(full=True))

    def update(self) -> tuple[bool, Fingerprint]:
        """Whether a golden was written, and the new record. The oracle is not asked if nothing has changed."""
        if self.then and self.then == self.now._replace(pixels=fingerprints.of_arrays(self._stored())):
            return False, self.then
        arrays = arrays_of(self._reference.expected)
        kept = []
        is_written = False
        for golden, array in zip(self.goldens, arrays, strict=True):
            if golden.judge("", array, Limits(), self.accept, is_planar=True).status == "match":
                kept.append(golden.read(array))
            else:
                golden.write(array)
                kept.append(array)
                is_written = True
        for path in list(self._extra()):
            path.unlink()
        return is_written, self.now._replace(pixels=fingerprints.of_arrays(each for each in kept if each is not None))

    def check(self, backend: Backend, settings: Settings, origin: Origin | None) -> list[Entry]:
        """An entry for each output, or one for a run that gave none."""
        stored = self._stored()
        try:
            job = self._run(backend, settings, origin, stored)
            entries = list(self._entries(job, stored))
        except HalideError as error:
            return [Entry(self.title, status_of(error), str(error), 1)]
        if any(self._extra()):
            message = "The pipeline has fewer outputs than it has goldens."
            entries.insert(0, Entry(self.title, "mismatch", message, 1, accept=self.accept))
        return entries

    def _run(self, backend: Backend, settings: Settings, origin: Origin | None, stored: Sequence[Any]) -> Job:
        """A backend may ask more of a seeded input than the algorithm reads."""
        request = _blank(self.request, stored)
        while True:
            job = Job(request, settings, origin)
            try:
                run_job(backend, job)
            except HalideError as error:
                if (wider := widened_for_a_backend(request, error.message)) is request:
                    raise
                request = wider
            else:
                return job

    def _entries(self, job: Job, stored: Sequence[NDArray[Any]]) -> Iterator[Entry]:
        arrays = arrays_of(job._request)
        is_recorded = self.then is not None and self.then.pixels == fingerprints.of_arrays(stored)
        for index, (golden, array) in enumerate(zip(self.goldens, arrays, strict=True)):
            title = f"{self.title} ({index + 1})" if len(arrays) > 1 else self.title
            entry = golden.judge(title, array, self.limits, self.accept, is_planar=True)
            if entry.status == "mismatch" and stored and self._may_round(stored[index], array):
                entry = self._within_rounding(entry, index, job, stored, is_recorded)
            yield self._with_cause(entry, is_recorded) if entry.status == "mismatch" else entry

    def _may_round(self, golden: NDArray[Any], actual: NDArray[Any]) -> bool:
        is_alike = (golden.shape, golden.dtype) == (actual.shape, actual.dtype)
        return is_alike and not self.limits.has_tolerance and has_floats(self.request.program)

    def _within_rounding(
        self, entry: Entry, index: int, job: Job, stored: Sequence[NDArray[Any]], is_recorded: bool
    ) -> Entry:
        """The golden must still be the algorithm's answer, and the output one that rounding allows for it."""
        if is_recorded and self.then and self.then[:2] != self.now[:2]:
            # It was made on the oracle, from something else. Only the very same values show that nothing changed.
            fresh = arrays_of(self._reference.expected)[index]
            if self.goldens[index].judge("", fresh, self.limits, "", is_planar=True).status != "match":
                return entry
        elif not is_recorded and self._compared(index, stored, Settings()).wrong:
            return entry
        found = self._compared(index, arrays_of(job._request), job._settings)
        if found.wrong:
            return replace(entry, message="\n".join([*found.lines, entry.message]))
        return Entry(entry.name, "unavailable" if found.is_vacuous else "match", "\n".join(found.lines))

    def _compared(self, index: int, arrays: Sequence[NDArray[Any]], settings: Settings) -> Comparison:
        actual = with_own_outputs(self.request)
        arrays_of(actual)[index][...] = arrays[index]
        leeway = leeway_for(actual.program, settings, is_replay=False)
        return compare(list(actual.elements())[index], self._reference, actual, settings, leeway)

    def _with_cause(self, entry: Entry, is_recorded: bool) -> Entry:
        if not self.then or not is_recorded:
            cause = "This golden is not one that an update recorded, so what changed is not known."
        elif self.then.algorithm != self.now.algorithm:
            how = ", in its source or through a GeneratorParam" if self.has_generator_params else ""
            cause = f"Since it was made, the algorithm changed{how}."
        elif self.then.data != self.now.data:
            cause = "The algorithm is the same, but its inputs, Params or size changed."
        else:
            cause = (
                "Only the schedule or backend changed, so the golden is still right, "
                "and an update will not accept this."
            )
            entry = replace(entry, accept="")
        return replace(entry, message=f"{entry.message}\n{cause}")


def arrays_of(request: Request) -> list[NDArray[Any]]:
    """Views of its outputs, with numpy's axes."""
    return [array.data.T for arrays in request.outputs.values() for array in arrays]


def _blank(request: Request, stored: Sequence[NDArray[Any]]) -> Request:
    """Outputs that differ from the goldens everywhere, so that a point which is never stored cannot match."""
    filled = with_own_outputs(request)
    if request.supplied:
        return filled
    for output, golden in zip(arrays_of(filled), stored, strict=False):
        if (output.shape, output.dtype) == (golden.shape, golden.dtype):
            output[...] = golden
    return spoiled(request, filled)
