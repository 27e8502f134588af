"""Checking and updating the goldens that a manifest lists."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from conformance.backends.protocol import Backend, Job
from conformance.errors import status_of
from conformance.goldens import fingerprints
from conformance.goldens.entries import Entry
from conformance.goldens.manifest import Listing, input_files, read_manifest
from conformance.goldens.store import Golden, check_version, file_name, stem_of
from conformance.images.limits import Limits
from conformance.scripts.origin import Origin
from conformance.spec.binding import bind
from conformance.spec.loading import load_spec
from conformance.support.settings import Settings
from conformance.verdict.judging import run_job, spoiled
from conformance.verdict.reference import reference_for, with_own_outputs
from refhalide.ir.program import Request
from refhalide.support.errors import HalideError, UsageError

_UPDATE = "run refhalide golden update"


class Folder:
    def __init__(self, path: Path, only: Sequence[str]) -> None:
        self.path = path
        self._all = read_manifest(path)
        check_version(path)
        names = [listing.name for listing in self._all]
        if unknown := [name for name in only if name not in names]:
            raise UsageError(f"The manifest has no golden called {unknown[0]}. It has {', '.join(names)}.")
        self.listings = [listing for listing in self._all if listing.name in only or not only]
        self._fingerprints = fingerprints.read_fingerprints(path)

    def unused(self) -> list[Path]:
        """Only at the top. Goldens in the folders below are pytest's."""
        stems = {file_name(listing.name) for listing in self._all}
        inputs = input_files(self.path)
        found = {path: stem_of(path, self.path) for path in sorted(self.path.iterdir()) if path.resolve() not in inputs}
        return [path for path, stem in found.items() if stem and stem.partition("#")[0] not in stems]

    def _goldens(self, listing: Listing, count: int) -> list[Golden]:
        stem = file_name(listing.name)
        return [Golden(self.path, stem if number == 1 else f"{stem}#{number}") for number in range(1, count + 1)]

    def _stored(self, listing: Listing, request: Request) -> list[NDArray[Any]]:
        """Nothing, unless there is a readable golden for each output."""
        try:
            arrays = [golden.read() for golden in self._goldens(listing, len(_arrays(request)))]
        except UsageError:
            return []
        return [] if any(array is None for array in arrays) else [array for array in arrays if array is not None]

    def _extra(self, listing: Listing, count: int) -> Iterator[Path]:
        """The goldens of outputs that the pipeline no longer has."""
        while files := self._goldens(listing, count := count + 1)[-1].files():
            yield from files

    def update(self, listing: Listing) -> bool:
        """Says whether a golden was written. The oracle is not asked if nothing has changed since it last was."""
        request, _ = _request(listing)
        now = fingerprints.of_request(request)
        stored = fingerprints.of_arrays(self._stored(listing, request))
        if self._fingerprints.get(listing.name) == now._replace(pixels=stored):
            return False
        arrays = _arrays(reference_for(request, Settings(full=True)).expected)
        is_written = False
        for golden, array in zip(self._goldens(listing, len(arrays)), arrays, strict=True):
            if golden.judge("", array, Limits(), _UPDATE).status != "match":
                golden.write(array)
                is_written = True
        for path in list(self._extra(listing, len(arrays))):
            path.unlink()
        self._fingerprints[listing.name] = now._replace(pixels=fingerprints.of_arrays(self._stored(listing, request)))
        names = {each.name for each in self._all}
        listed = {name: each for name, each in self._fingerprints.items() if name in names}
        fingerprints.write_fingerprints(self.path, listed)
        return is_written

    def check(
        self, listing: Listing, backends: Mapping[str, Backend], settings: Settings
    ) -> Iterator[tuple[str, Entry]]:
        """By backend, an entry for each output."""
        try:
            request, origin = _request(listing)
        except HalideError as error:
            yield from ((name, Entry(listing.name, status_of(error), str(error), 1)) for name in backends)
            return
        stored = self._stored(listing, request)
        for name, backend in backends.items():
            job = Job(_blank(request, stored), settings, origin)
            try:
                run_job(backend, job)
            except HalideError as error:
                yield name, Entry(listing.name, status_of(error), str(error), 1)
                continue
            arrays = _arrays(job._request)
            if any(self._extra(listing, len(arrays))):
                message = f"The pipeline has fewer outputs than it has goldens. To accept that, {_UPDATE}."
                yield name, Entry(listing.name, "mismatch", message, 1)
            for index, (golden, array) in enumerate(zip(self._goldens(listing, len(arrays)), arrays, strict=True)):
                title = f"{listing.name} ({index + 1})" if len(arrays) > 1 else listing.name
                entry = golden.judge(title, array, listing.limits, _UPDATE)
                if entry.status == "mismatch":
                    entry = replace(entry, message=self._with_cause(entry.message, listing, request, stored))
                yield name, entry

    def _with_cause(self, message: str, listing: Listing, request: Request, stored: Sequence[NDArray[Any]]) -> str:
        then, now = self._fingerprints.get(listing.name), fingerprints.of_request(request)
        if then is None or then.pixels != fingerprints.of_arrays(stored):
            return f"{message}\nThis golden is not one that an update recorded, so what changed is not known."
        if then.algorithm != now.algorithm:
            how = ", in its source or through a GeneratorParam" if listing.values else ""
            return f"{message}\nSince it was made, the algorithm changed{how}."
        if then.data != now.data:
            return f"{message}\nThe algorithm is the same, but its inputs, Params or size changed."
        return (
            f"{message.rpartition(' To accept')[0]}\n"
            "Only the schedule or backend changed, so the golden is still right, and an update will not accept this."
        )


def _request(listing: Listing) -> tuple[Request, Origin | None]:
    spec = load_spec(listing.spec, listing.values, listing.target)
    return bind(spec, listing.files, listing.size)[0], spec.origin


def _arrays(request: Request) -> list[NDArray[Any]]:
    return [array.data.T for arrays in request.outputs.values() for array in arrays]


def _blank(request: Request, stored: Sequence[NDArray[Any]]) -> Request:
    """Outputs that differ from the goldens everywhere, so that a point which is never stored cannot match."""
    filled = with_own_outputs(request)
    if request.supplied:
        return filled
    for output, golden in zip(_arrays(filled), stored, strict=False):
        if (output.shape, output.dtype) == (golden.shape, golden.dtype):
            output[...] = golden
    return spoiled(request, filled)
