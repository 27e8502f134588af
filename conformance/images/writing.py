"""Writes PNG, JPEG and .npy files. Data that a format cannot hold is refused, never narrowed."""

import os
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import png
from numpy.typing import NDArray
from PIL import Image

from conformance.errors import UsageError
from conformance.files import replacing

JPEG_QUALITY = 95

_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".npy": "NPY"}
_HOLDS = {"PNG": (("uint8", "uint16"), (1, 2, 3, 4)), "JPEG": (("uint8",), (1, 3))}


def is_lossy(path: Path) -> bool:
    return _FORMATS.get(path.suffix.lower()) == "JPEG"


def check_writable(path: Path, array: NDArray[Any]) -> str:
    """Returns the format. It looks only at the array's type and shape, so it can run before a long computation."""
    kind = _FORMATS.get(path.suffix.lower())
    if kind is None:
        raise UsageError(f"Cannot write {path}: the name must end in one of {', '.join(_FORMATS)}.")
    if not os.path.isdir(path.parent):
        raise UsageError(f"Cannot write {path}: there is no folder {path.parent}.")
    if kind in _HOLDS:
        types, channels = _HOLDS[kind]
        if array.dtype.name not in types:
            raise UsageError(
                f"Cannot write {path}: {kind} holds {' or '.join(types)}, and the data is {array.dtype}. "
                "Write a .npy file, or cast the output."
            )
        if array.ndim != 2 and not (array.ndim == 3 and len(array) in channels):
            raise UsageError(
                f"Cannot write {path}: {kind} holds (x, y), or (x, y, c) with {' or '.join(map(str, channels))} "
                f"channels, and the data has extents {list(array.shape[::-1])}. Write a .npy file."
            )
    return kind


def write_image(path: Path, array: NDArray[Any]) -> None:
    kind = check_writable(path, array)
    with replacing(path) as file:
        if kind == "NPY":
            np.save(file, np.array(array, order="C"), allow_pickle=False)
        else:
            _write_picture(file, kind, np.moveaxis(array.reshape(-1, *array.shape[-2:]), 0, 2))


def _write_picture(file: BinaryIO, kind: str, pixels: NDArray[Any]) -> None:
    height, width, channels = pixels.shape
    if pixels.dtype.name == "uint16":
        writer = png.Writer(width, height, greyscale=channels < 3, alpha=channels % 2 == 0, bitdepth=16)
        writer.write_packed(file, (row.astype(">u2").tobytes() for row in pixels))
    else:
        Image.fromarray(pixels[..., 0] if channels == 1 else pixels).save(file, kind, quality=JPEG_QUALITY)
