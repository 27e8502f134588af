"""Reads PNG, JPEG and .npy files with every bit that they hold."""

import math
import warnings
import zlib
from collections.abc import Sequence
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
import png
from numpy.typing import NDArray
from PIL import Image, ImageOps

from conformance.errors import UsageError

MAX_PIXELS = 100_000_000

# The decoders have no common class for a damaged file.
_DAMAGE = (OSError, ValueError, EOFError, SyntaxError, IndexError, TokenError, png.Error, zlib.error)


class _Refused(Exception):
    pass


def read_image(path: Path) -> NDArray[Any]:
    """A new array that is dense in x. The file's contents decide its format, and its name does not."""
    try:
        with path.open("rb") as file:
            start = file.read(8)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    read = next((reader for magic, reader in _READERS.items() if start.startswith(magic)), None)
    if read is None:
        what = "it is not a PNG, JPEG or .npy file. Convert it to one of those" if start else "it is empty"
        raise UsageError(f"Cannot read {path}: {what}.")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            array = read(path)
    except Image.DecompressionBombError as error:
        raise UsageError(f"Cannot read {path}: it is past the limit of {MAX_PIXELS:,} pixels. Crop it.") from error
    except _Refused as error:
        raise UsageError(f"Cannot read {path}: {error}.") from error
    except _DAMAGE as error:
        raise UsageError(f"Cannot read {path}: it is damaged or cut short ({str(error).rstrip('.')}).") from error
    return np.array(array, array.dtype.newbyteorder("="), order="C")


def _check_size(extents: Sequence[int]) -> None:
    size = "x".join(map(str, extents))
    if math.prod(extents) > MAX_PIXELS:
        raise _Refused(f"at {size} it is past the limit of {MAX_PIXELS:,} pixels. Crop it")
    if not math.prod(extents):
        raise _Refused(f"at {size} it has no pixels")


def _planar(pixels: NDArray[Any]) -> NDArray[Any]:
    planes = np.moveaxis(np.atleast_3d(pixels), 2, 0)
    return planes[0] if len(planes) == 1 else planes


def _read_png(path: Path) -> NDArray[Any]:
    with Image.open(path, formats=["PNG"]) as image:
        _check_size(image.size)
        if getattr(image, "n_frames", 1) > 1:
            raise _Refused("it is an animation. Save the frame that you want as a file of its own")
        # Decoding alone skips the checksums of the pixel data.
        image.verify()
    with path.open("rb") as file:
        width, height, rows, info = png.Reader(file=file).read()
        depth, planes = info["bitdepth"], info["planes"]
        indexed = planes == 1 and not info["greyscale"]
        if not indexed and (depth == 8 or (depth, planes) == (16, 1)):
            # Pillow is much faster, and these are the kinds that it reads exactly.
            with Image.open(path, formats=["PNG"]) as image:
                samples = np.asarray(image)
        else:
            samples = np.array([np.asarray(row) for row in rows])
    samples = samples.astype(np.uint16 if depth == 16 else np.uint8, copy=False).reshape(height, width, planes)
    if indexed:
        return _planar(np.array(info.get("palette", []), np.uint8)[samples[..., 0].astype(np.uint8)])
    full = 2**depth - 1
    if "transparent" in info:
        opaque = (samples != np.array(info["transparent"])).any(axis=2)
        samples = np.dstack([samples, opaque.astype(samples.dtype) * full])
    return _planar(samples * (255 // full) if depth < 8 else samples)


def _read_jpeg(path: Path) -> NDArray[Any]:
    with Image.open(path, formats=["JPEG"]) as image:
        _check_size(image.size)
        if image.mode not in ("L", "RGB"):
            raise _Refused(f"it is a {image.mode} JPEG, whose channels would pass for RGBA. Convert it to RGB")
        return _planar(np.asarray(ImageOps.exif_transpose(image)))


def _read_npy(path: Path) -> NDArray[Any]:
    # Mapped, so that a header which claims a huge array allocates nothing.
    array: NDArray[Any] = np.load(path, mmap_mode="r", allow_pickle=False)
    _check_size(array.shape[::-1])
    return array


_READERS = {b"\x89PNG\r\n\x1a\n": _read_png, b"\xff\xd8\xff": _read_jpeg, b"\x93NUMPY": _read_npy}
