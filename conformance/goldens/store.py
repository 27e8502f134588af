"""Goldens as files: what each is called, and which format holds it exactly."""

import hashlib
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from conformance.goldens.entries import Entry
from conformance.images.limits import Difference, Limits, compare
from conformance.images.reading import read_image
from conformance.images.writing import write_image
from refhalide.ir.types import type_of_dtype
from refhalide.support.errors import UsageError
from refhalide.support.files import make_folder, write_text

VERSION = 1
VERSION_FILE = "version.txt"
# A PNG cannot say whether the array had its channels first or last, so the name does.
_CHANNELS_LAST = ".hwc.png"
SUFFIXES = (_CHANNELS_LAST, ".png", ".npy")
_LONGEST_NAME = 80
_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


def file_name(text: str, minds_case: bool = True) -> str:
    """One part of a path, on any system. Text that had to be changed gets a hash, so that no two come out the same.

    With `minds_case` so does text with capitals, since some file systems would not tell it from its lower case.
    """
    plain = re.sub(r"[^A-Za-z0-9_.,=+\[\]-]+", "_", text).strip(".")[:_LONGEST_NAME]
    is_kept = plain == text != "" and not _DEVICES.match(text) and not text.endswith(".hwc")
    if is_kept and not (minds_case and text != text.lower()):
        return text
    return f"{plain.replace('.', '_')}~{hashlib.sha256(text.encode(errors='surrogatepass')).hexdigest()[:10]}"


def as_array(value: Any) -> NDArray[Any]:
    if isinstance(value, tuple):
        raise UsageError("A golden holds one array. Check each element of a Tuple under a name of its own.")
    array = np.asarray(value)
    native = array.astype(array.dtype.newbyteorder("="), copy=False)
    if type_of_dtype(native.dtype) is None:
        raise UsageError(
            f"A golden holds bools, integers or floats, and this {type(value).__name__} has {array.dtype}."
        )
    if not array.size:
        raise UsageError(f"The array has shape {array.shape}, so there is nothing to compare.")
    return native


def _is_channels_last(array: NDArray[Any]) -> bool:
    """For choosing the file, so it cannot change."""
    return array.ndim == 3 and array.shape[2] in (3, 4) and array.shape[0] > 4


def _suffix(array: NDArray[Any]) -> str:
    if array.dtype.name not in ("uint8", "uint16"):
        return ".npy"
    if array.ndim == 2 or (array.ndim == 3 and len(array) in (2, 3, 4)):
        return ".png"
    return _CHANNELS_LAST if _is_channels_last(array) else ".npy"


def check_version(folder: Path) -> None:
    path = folder / VERSION_FILE
    if path.is_file() and (found := path.read_text("utf-8-sig", "replace").split()) != ["version", str(VERSION)]:
        raise UsageError(
            f"{path} says {' '.join(found)[:40]!r}, and this refhalide reads version {VERSION}. Upgrade it."
        )


class Golden:
    """`stem` is its path inside `folder`, without the suffix, which depends on the array."""

    def __init__(self, folder: Path, stem: str) -> None:
        self._folder, self.stem = folder, stem

    def _path(self, suffix: str) -> Path:
        return self._folder / (self.stem + suffix)

    def files(self) -> list[Path]:
        """More than one only if an update that changed the type was cut short."""
        return [path for path in map(self._path, SUFFIXES) if path.is_file()]

    def read(self, like: NDArray[Any] | None = None) -> NDArray[Any] | None:
        if not (files := self.files()):
            return None
        path = wanted if like is not None and (wanted := self._path(_suffix(like))) in files else files[0]
        array = as_array(read_image(path))
        return np.moveaxis(array, 0, -1) if path.name.endswith(_CHANNELS_LAST) else array

    def write(self, array: NDArray[Any]) -> None:
        path = self._path(suffix := _suffix(array))
        make_folder(path.parent)
        if not (self._folder / VERSION_FILE).exists():
            write_text(self._folder / VERSION_FILE, f"version {VERSION}\n")
        write_image(path, np.moveaxis(array, -1, 0) if suffix == _CHANNELS_LAST else array)
        for stale in [each for each in self.files() if each != path]:
            stale.unlink(missing_ok=True)

    def judge(self, name: str, actual: NDArray[Any], limits: Limits, accept: str, is_planar: bool = False) -> Entry:
        """An array that `is_planar` is known to have its channels first, as a Buffer has."""
        shown = actual if is_planar else _as_planes(actual)
        try:
            expected = self.read(actual)
        except UsageError as error:
            return Entry(name, "refused", error.message, 1, None, shown, accept)
        if expected is None:
            message = f"There is no golden at {self._path(_suffix(actual))}."
            return Entry(name, "missing", message, 1, None, shown, accept)
        right = expected if is_planar else _as_planes(expected)
        difference = compare(right, shown, limits)
        if expected.shape != actual.shape and right.shape == shown.shape:
            moved = f"The shape changed: the channels moved, from {expected.shape} to {actual.shape}."
            difference = Difference(False, f"{moved} No limit allows that.", 1, {})
        if limits.pixels and not limits.ignore_transparent and expected.shape == actual.shape:
            # What a pixel is decides that limit, and version 1 of the folder took it from how the array is stored.
            stored = [np.moveaxis(each, -1, 0) if _is_channels_last(each) else each for each in (expected, actual)]
            as_stored = compare(stored[0], stored[1], limits)
            difference = difference if as_stored.passes == difference.passes else as_stored
        if difference.passes:
            return Entry(name, "match", difference.message)
        message = f"{difference.message}\nThe golden is {self.files()[0]}."
        return Entry(name, "mismatch", message, difference.severity, right, shown, accept)


def _as_planes(array: NDArray[Any]) -> NDArray[Any]:
    """Three or four along the last axis are channels, unless the first axis has three."""
    is_interleaved = array.ndim == 3 and array.shape[2] in (3, 4) and array.shape[0] != 3
    return np.moveaxis(array, -1, 0) if is_interleaved else array


def stem_of(path: Path, folder: Path) -> str | None:
    """The golden that a file holds, if it holds one."""
    inside = path.relative_to(folder).as_posix()
    return next((inside.removesuffix(suffix) for suffix in SUFFIXES if inside.endswith(suffix)), None)
