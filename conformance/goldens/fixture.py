"""What a test gets when it asks for `golden`."""

import io
import itertools
import shlex
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray

from conformance.backends.finished import Finished
from conformance.backends.registry import find_backend
from conformance.goldens import fingerprints
from conformance.goldens.entries import Entry
from conformance.goldens.pipelines import Subject, arrays_of
from conformance.goldens.store import Golden, as_array, check_version, file_name
from conformance.images.limits import Limits
from conformance.support.settings import Settings
from refhalide.interop.recordings.adoption import realized
from refhalide.ir.program import request_of
from refhalide.support.errors import HalideError, UsageError


def stem_for(node_id: str) -> str:
    """`tests/test_blur.py::test_edges[3]` becomes `tests/test_blur/test_edges[3]`."""
    module, _, test = node_id.partition("::")
    function, bracket, parameters = test.partition("[")
    parts = [file_name(part, minds_case=False) for part in module.removesuffix(".py").split("/")]
    last = file_name(function.replace("::", ".") + bracket + parameters, minds_case=parameters != parameters.lower())
    return "/".join([*parts, *[last] * bool(test)])


class GoldenFixture:
    """`command` is how pytest runs this test. With `updates`, the goldens in `only` are written, or else all."""

    def __init__(self, folder: Path, node_id: str, updates: bool, only: Sequence[str] = (), command: str = "") -> None:
        self._folder = folder
        self._node_id = node_id
        self._updates = updates
        self._only = only
        self._command = command or node_id
        self._names: list[str | None] = []
        self._failures: list[str] = []
        # Plain data, which xdist can send from a worker.
        self._records: list[dict[str, Any]] = []

    def check(
        self,
        array_or_buffer: Any,
        *sizes_or_name: Any,
        name: str | None = None,
        sizes: Any = None,
        backend: Any = None,
        fast_math: bool = False,
        **limits: Any,
    ) -> None:
        """Fails the test unless the array equals its golden, or is within the limits of it. The test goes on.

        The limits are `atol`, `ulp`, `pixels`, `psnr` and `ignore_transparent`. Each check in a test has its own
        golden, and `name` keeps that so when checks are added or reordered.

        Given a Func or a Pipeline and its sizes, the golden is the oracle's. The output is that of `backend`: by
        default the replay, or for real Halide's Func its own `realize`.
        """
        __tracebackhide__ = True
        given = list(sizes_or_name)
        if isinstance(array_or_buffer, tuple) and len(array_or_buffer) == 2 and _is_pipeline(array_or_buffer[0]):
            array_or_buffer, sizes = array_or_buffer
        if _is_pipeline(array_or_buffer) and given and not isinstance(given[0], str):
            sizes = given.pop(0)
        if len(given) + (name is not None) > 1:
            raise TypeError("check takes an array and a name, or a pipeline, its sizes and a name.")
        try:
            check_version(self._folder)
            title, stem = self._next_golden(given[0] if given else name)
            if _is_pipeline(array_or_buffer):
                self._check_pipeline(array_or_buffer, sizes, backend, fast_math, title, stem, Limits.of(limits))
            else:
                self._check_array(array_or_buffer, title, stem, Limits.of(limits))
        except HalideError as error:
            raise pytest.fail.Exception(str(error)) from None

    def _next_golden(self, name: Any) -> tuple[str, str]:
        """Its title and its stem."""
        if name is not None and str(name) in self._names:
            raise UsageError(f"This test has already checked a golden called {name!r}.")
        self._names.append(None if name is None else str(name))
        count = self._names.count(None)
        if name is not None:
            return f"{self._node_id} ({name})", f"{stem_for(self._node_id)}@{file_name(str(name))}"
        if count > 1:
            return f"{self._node_id} ({count})", f"{stem_for(self._node_id)}#{count}"
        return self._node_id, stem_for(self._node_id)

    def _accept(self, stem: str) -> str:
        return shlex.join(["pytest", self._command, "--golden-update", f"--golden-only={stem}"])

    def _may_write(self, stem: str) -> bool:
        return self._updates and (not self._only or stem in self._only)

    def _check_array(self, given: Any, title: str, stem: str, limits: Limits) -> None:
        golden, actual = Golden(self._folder, stem), as_array(given)
        entry = golden.judge(title, actual, limits, self._accept(stem), is_planar=hasattr(given, "dim"))
        is_written = self._may_write(stem) and entry.status != "match"
        if is_written:
            golden.write(actual)
        self._note(stem, Entry(title, "match", "The golden was written.") if is_written else entry, is_written)

    def _check_pipeline(
        self, given: Any, sizes: Any, backend: Any, fast_math: bool, title: str, stem: str, limits: Limits
    ) -> None:
        request = request_of(given, () if sizes is None else sizes)
        if len(arrays_of(request)) > 1:
            # The numbers after a plain stem belong to the test's later checks.
            stem += "" if "@" in stem.rpartition("/")[2] else "@outputs"
        record = self._folder / f"{stem}{fingerprints.BESIDE}"
        then, now = fingerprints.read_fingerprints(record).get(""), fingerprints.of_request(request, minds_names=False)
        subject = Subject(self._folder, stem, title, request, limits, self._accept(stem), then, now)
        is_written = False
        if self._may_write(stem):
            is_written, made = subject.update()
            if made != then:
                fingerprints.write_fingerprints(record, {"": made})
            subject = replace(subject, then=made)
        if backend is None and (real := realized(given, sizes)):
            backend, fast_math = Finished(real.arrays), not real.is_strict
        entries = subject.check(find_backend(backend or "replay"), Settings(fast_math=fast_math), None)
        for golden, entry in itertools.zip_longest(subject.goldens, entries):
            self._note(golden.stem if golden else stem, entry or entries[0], is_written)

    def _note(self, stem: str, entry: Entry, is_written: bool) -> None:
        self._records.append({"stem": stem, "written": is_written, "entry": packed(entry)})
        if entry.status != "match":
            self._failures.append(f"{entry.name}: {entry.text}")

    def _unreported(self) -> str:
        """The failures since this was last asked."""
        said = "\n\n".join(self._failures)
        self._failures.clear()
        return said


def _is_pipeline(value: Any) -> bool:
    return hasattr(value, "realize")


def packed(entry: Entry) -> list[Any]:
    def pack(array: NDArray[Any] | None) -> bytes | None:
        if array is None:
            return None
        np.save(stream := io.BytesIO(), array)
        return zlib.compress(stream.getvalue(), 1)

    arrays = [pack(entry.expected), pack(entry.actual)]
    return [entry.name, entry.status, entry.message, float(entry.severity), entry.accept, *arrays]


def unpacked(parts: list[Any]) -> Entry:
    expected, actual = (each and np.load(io.BytesIO(zlib.decompress(each))) for each in parts[5:])
    return Entry(parts[0], parts[1], parts[2], parts[3], expected, actual, parts[4])
