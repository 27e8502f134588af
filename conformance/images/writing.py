"""Writes image files. Data that a format cannot hold is refused, never narrowed."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from conformance.images.formats import format_module
from conformance.images.frames import frame_of
from conformance.images.pixels import PNG_MAX_SIDE, is_halide_type
from refhalide.operators.layouts import LAYOUTS
from refhalide.support.errors import UsageError
from refhalide.support.files import replacing


@dataclass(frozen=True)
class _Picture:
    """What a format of (x, y) or (x, y, c) can hold."""

    module: str
    types: tuple[str, ...]
    channels: tuple[int, ...]
    max_side: int = 2**31 - 1


_UNSIGNED = ("uint8", "uint16")
_NUMBERS = (*_UNSIGNED, "uint32", "uint64", "int8", "int16", "int32", "int64", "float16", "float32", "float64")
_PICTURES = {
    "PNG": _Picture("png", _UNSIGNED, (1, 2, 3, 4), PNG_MAX_SIDE),
    "JPEG": _Picture("jpeg", ("uint8",), (1, 3), 65_500),
    "TIFF": _Picture("tiff", _NUMBERS, (1, 2, 3, 4)),
    "PGM": _Picture("netpbm", _UNSIGNED, (1,)),
    "PPM": _Picture("netpbm", _UNSIGNED, (3,)),
    "BMP": _Picture("bmp", ("uint8",), (1, 3)),
    "WebP": _Picture("webp", ("uint8",), (3, 4), 16_383),
    "PFM": _Picture("pfm", ("float32",), (1, 3)),
    "EXR": _Picture("exr", ("float16", "float32", "uint32"), (1, 2, 3, 4)),
}
# These hold arrays of any shape, up to so many dimensions, and of any type but bool and float16.
_ARRAYS = {"TMP": ("imagestack", 4), "MAT": ("matlab", 32)}
_FORMATS = {
    ".png": "PNG",
    ".jpg": "JPEG",
    ".jpeg": "JPEG",
    ".tif": "TIFF",
    ".tiff": "TIFF",
    ".pgm": "PGM",
    ".ppm": "PPM",
    ".bmp": "BMP",
    ".webp": "WebP",
    ".pfm": "PFM",
    ".exr": "EXR",
    ".npy": "NPY",
    ".tmp": "TMP",
    ".mat": "MAT",
}


def is_lossy(path: Path) -> bool:
    return _FORMATS.get(path.suffix.lower()) == "JPEG"


def check_writable(path: Path, array: NDArray[Any]) -> str:
    """Returns the format. It looks only at the array's type and shape, so it can run before a long computation."""
    frame = frame_of(path)
    path, kind = (frame.path, frame.layout.name) if frame else (path, _FORMATS.get(path.suffix.lower()))
    if kind is None:
        raise UsageError(
            f"Cannot write {path}: the name must end in one of {', '.join(_FORMATS)}. "
            f"For a raw frame, follow it with a colon and one of {', '.join(LAYOUTS)}."
        )
    if not os.path.isdir(path.parent):
        raise UsageError(f"Cannot write {path}: there is no folder {path.parent}.")
    if os.path.isdir(path):
        raise UsageError(f"Cannot write {path}: it is a directory.")
    if not is_halide_type(array.dtype):
        raise UsageError(f"Cannot write {path}: the data is {array.dtype}, which is no type of Halide's.")
    if frame:
        frame.check_fits(array)
    if kind in _PICTURES and (misfit := _misfit(_PICTURES[kind], array)):
        raise UsageError(f"Cannot write {path}: {kind} holds {misfit}.")
    if kind in _ARRAYS and (array.dtype.name in ("bool", "float16") or array.ndim > _ARRAYS[kind][1]):
        raise UsageError(
            f"Cannot write {path}: it holds no bool or float16, and at most {_ARRAYS[kind][1]} dimensions. "
            "Write a .npy file."
        )
    return kind


def _misfit(picture: _Picture, array: NDArray[Any]) -> str | None:
    if array.dtype.name not in picture.types:
        types = "integers or floats" if picture.types == _NUMBERS else " or ".join(picture.types)
        return f"{types}, and the data is {array.dtype}. Write a .npy file, or cast the output"
    found = f"and the data has extents {list(array.shape[::-1])}. Write a .npy file"
    if array.ndim not in (2, 3) or (len(array) if array.ndim == 3 else 1) not in picture.channels:
        grey = "(x, y), or " if 1 in picture.channels else ""
        counts = " or ".join(map(str, picture.channels))
        return f"{grey}(x, y, c) with {counts} channel{'' if counts == '1' else 's'}, {found}"
    if not all(0 < side <= picture.max_side for side in array.shape[-2:]):
        return f"from 1 to {picture.max_side:,} pixels a side, {found}"
    return None


def write_image(path: Path, array: NDArray[Any]) -> None:
    kind = check_writable(path, array)
    if frame := frame_of(path):
        frame.write(array)
        return
    module = _PICTURES[kind].module if kind in _PICTURES else _ARRAYS.get(kind, ("npy",))[0]
    writer = format_module(module)
    with replacing(path) as file:
        writer.write(file, array)
