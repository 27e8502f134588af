"""What a test gets when it asks for `golden`."""

import io
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray

from conformance.goldens.entries import Entry
from conformance.goldens.store import Golden, as_array, check_version, file_name
from conformance.images.limits import Limits
from refhalide.support.errors import UsageError


def stem_for(node_id: str) -> str:
    """`tests/test_blur.py::test_edges[3]` becomes `tests/test_blur/test_edges[3]`."""
    module, _, test = node_id.partition("::")
    function, bracket, parameters = test.partition("[")
    parts = [file_name(part, minds_case=False) for part in module.removesuffix(".py").split("/")]
    last = file_name(function.replace("::", ".") + bracket + parameters, minds_case=parameters != parameters.lower())
    return "/".join([*parts, *[last] * bool(test)])


class GoldenFixture:
    def __init__(self, folder: Path, node_id: str, updates: bool) -> None:
        self._folder, self._node_id, self._updates = folder, node_id, updates
        self._names: list[str | None] = []
        # Plain data, which xdist can send from a worker.
        self._records: list[dict[str, Any]] = []

    def check(self, array_or_buffer: Any, name: str | None = None, **limits: float) -> None:
        """Fails the test unless the array equals its golden, or is within `atol`, `ulp`, `pixels` and `psnr` of it.

        Each check in a test has its own golden. `name` keeps that so when checks are added or reordered.
        """
        __tracebackhide__ = True
        try:
            entry = self._judged(as_array(array_or_buffer), name, Limits.of(limits))
        except UsageError as error:
            raise pytest.fail.Exception(error.message) from None
        if entry.status != "match":
            pytest.fail(entry.message)

    def _judged(self, actual: NDArray[Any], name: str | None, limits: Limits) -> Entry:
        check_version(self._folder)
        if name is not None and str(name) in self._names:
            raise UsageError(f"This test has already checked a golden called {name!r}.")
        self._names.append(None if name is None else str(name))
        count = self._names.count(None)
        title, ending = (f" ({count})", f"#{count}") if name is None else (f" ({name})", f"@{file_name(str(name))}")
        title, ending = ("", "") if name is None and count == 1 else (title, ending)
        golden = Golden(self._folder, stem_for(self._node_id) + ending)
        entry = golden.judge(self._node_id + title, actual, limits, "run pytest --golden-update")
        is_written = self._updates and entry.status != "match"
        if is_written:
            golden.write(actual)
            entry = Entry(entry.name, "match", "The golden was written.")
        self._records.append({"stem": golden.stem, "written": is_written, "entry": packed(entry)})
        return entry


def packed(entry: Entry) -> list[Any]:
    def pack(array: NDArray[Any] | None) -> bytes | None:
        if array is None:
            return None
        np.save(stream := io.BytesIO(), array)
        return zlib.compress(stream.getvalue(), 1)

    return [entry.name, entry.status, entry.message, float(entry.severity), pack(entry.expected), pack(entry.actual)]


def unpacked(parts: list[Any]) -> Entry:
    expected, actual = (each and np.load(io.BytesIO(zlib.decompress(each))) for each in parts[4:])
    return Entry(parts[0], parts[1], parts[2], parts[3], expected, actual)
