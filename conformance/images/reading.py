"""Reads an image file with every bit that it holds, or says why it cannot."""

import math
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from conformance.images.formats import format_module
from conformance.images.frames import FORM, frame_of
from conformance.images.pixels import Refused
from refhalide.support.errors import UsageError

MAX_PIXELS = 100_000_000

_SIGNATURES = {
    rb"\x89PNG\r\n\x1a\n": "png",
    rb"\xff\xd8\xff": "jpeg",
    rb"II[*+]\0|MM\0[*+]": "tiff",
    rb"(\xef\xbb\xbf)?P[2356][\s#]": "netpbm",
    rb"\x93NUMPY": "npy",
    rb"(?s)BM.{12}[\x0c-\x7c]\0\0\0": "bmp",
    rb"(?s)RIFF.{4}WEBP": "webp",
    rb"P[Ff]\s": "pfm",
    rb"v/1\x01": "exr",
    rb"MATLAB 5": "matlab",
}
_MISTAKES = {
    rb"\Z": "it is empty",
    rb"version https://git-lfs": "it is a Git LFS pointer. Run `git lfs pull` to get the image",
    rb"PK\x03\x04": "it is a zip archive, as .npz is. Save the array that you want with numpy.save",
    rb"MATLAB 7": "it is a MAT-file of version 7.3. Save it with -v7 or -v6",
    rb".PNG": "it is a PNG that is cut short, or was copied as text. Copy it again, as binary",
}
_UNKNOWN = (
    "it is not a PNG, JPEG, TIFF, BMP, WebP, PGM, PPM, PFM, EXR, .npy, .mat or .tmp file. "
    f"Convert it to one of those, or give a raw frame as {FORM}"
)


def read_image(path: Path) -> NDArray[Any]:
    """A new array that is dense in x. The file's contents decide its format, and its name does not.

    A raw frame and Halide's .tmp are the exceptions, since they have no signature.
    """
    if frame := frame_of(path):
        return frame.read(_check_size)
    reader = format_module(_format_of(path))
    try:
        with warnings.catch_warnings():
            # Remarks on metadata, which may be errors under the caller's filters.
            warnings.simplefilter("ignore")
            array = reader.read(path, _check_size)
    except Refused as error:
        raise UsageError(f"Cannot read {path}: {error}.") from error
    except (MemoryError, ImportError):
        raise
    except Exception as error:
        # The decoders have no common class for a damaged file.
        raise UsageError(f"Cannot read {path}: it is damaged or cut short ({str(error).rstrip('.')}).") from error
    return np.array(array, array.dtype.newbyteorder("="), order="C")


def _format_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            start = file.read(32)
    except OSError as error:
        hint = f" A raw frame is given as {FORM}." if ":" in path.name else ""
        raise UsageError(f"Cannot read {path}: {error.strerror}.{hint}") from error
    for signature, name in _SIGNATURES.items():
        if re.match(signature, start):
            return name
    cause = next((cause for signature, cause in _MISTAKES.items() if re.match(signature, start)), _UNKNOWN)
    if cause is _UNKNOWN and path.suffix.lower() == ".tmp":
        return "imagestack"
    raise UsageError(f"Cannot read {path}: {cause}.")


def _check_size(extents: Sequence[int]) -> None:
    size = "x".join(map(str, extents))
    if math.prod(extents) > MAX_PIXELS:
        raise Refused(f"at {size} it is past the limit of {MAX_PIXELS:,} pixels. Crop it")
    if not math.prod(extents):
        raise Refused(f"at {size} it has no pixels")
