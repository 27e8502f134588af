"""Checking and updating the goldens that a manifest lists."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from conformance.backends.protocol import Backend
from conformance.errors import status_of
from conformance.goldens import fingerprints
from conformance.goldens.entries import Entry
from conformance.goldens.manifest import Listing, input_files, read_manifest
from conformance.goldens.pipelines import Subject
from conformance.goldens.store import check_version, file_name, stem_of
from conformance.scripts.origin import Origin
from conformance.spec.binding import bind
from conformance.spec.loading import load_spec
from conformance.support.locking import locked
from conformance.support.settings import Settings
from refhalide.support.errors import HalideError, UsageError

DEFAULT = Path("golden_images")


class Folder:
    def __init__(self, path: Path, only: Sequence[str]) -> None:
        self.path = path
        self._all = read_manifest(path)
        check_version(path)
        names = [listing.name for listing in self._all]
        if unknown := [name for name in only if name not in names]:
            raise UsageError(f"The manifest has no golden called {unknown[0]}. It has {', '.join(names)}.")
        self.listings = [listing for listing in self._all if listing.name in only or not only]
        self._record = path / fingerprints.NAME
        self._fingerprints = fingerprints.read_fingerprints(self._record)

    def unused(self) -> list[Path]:
        """Only at the top. Goldens in the folders below are pytest's."""
        stems = {file_name(listing.name) for listing in self._all}
        inputs = input_files(self.path)
        found = {path: stem_of(path, self.path) for path in sorted(self.path.iterdir()) if path.resolve() not in inputs}
        return [path for path, stem in found.items() if stem and stem.partition("#")[0] not in stems]

    def _subject(self, listing: Listing) -> tuple[Subject, Origin | None]:
        spec = load_spec(listing.spec, listing.values, listing.target)
        request, _ = bind(spec, listing.files, listing.size)
        folder = [] if self.path == DEFAULT else [str(self.path)]
        accept = shlex.join(["refhalide", "golden", "update", *folder, f"--only={listing.name}"])
        then, now = self._fingerprints.get(listing.name), fingerprints.of_request(request)
        stem = file_name(listing.name)
        subject = Subject(
            self.path, stem, listing.name, request, listing.limits, accept, then, now, bool(listing.values)
        )
        return subject, spec.origin

    def update(self, listing: Listing) -> bool:
        """Says whether a golden was written."""
        is_written, made = self._subject(listing)[0].update()
        names = {each.name for each in self._all}
        # Another update may have recorded other goldens meanwhile.
        with locked(self.path):
            recorded = fingerprints.read_fingerprints(self._record)
            listed = {name: each for name, each in recorded.items() if name in names} | {listing.name: made}
            if recorded.get(listing.name) != made:
                fingerprints.write_fingerprints(self._record, listed)
        return is_written

    def check(
        self, listing: Listing, backends: Mapping[str, Backend], settings: Settings
    ) -> Iterator[tuple[str, Entry]]:
        """By backend, an entry for each output."""
        try:
            subject, origin = self._subject(listing)
        except HalideError as error:
            yield from ((name, Entry(listing.name, status_of(error), str(error), 1)) for name in backends)
            return
        for name, backend in backends.items():
            yield from ((name, entry) for entry in subject.check(backend, settings, origin))
