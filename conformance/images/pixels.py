"""The rules that every format shares. Decoders give pixels as [y, x, c], and planes are [y, x] or [c, y, x]."""

import struct
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

SizeCheck = Callable[[Sequence[int]], None]

ORIENTATION_TAG = 274
PNG_MAX_SIDE = 1_000_000  # libpng's limit.

# For each EXIF orientation: whether to swap x and y, and then the steps along y and x.
_TURNS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


class Refused(Exception):
    """A sound file that cannot be read faithfully. The message gives the cause and the fix."""


class Damaged(Exception):
    """A file that breaks its format's rules. The message says how."""


def is_halide_type(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "biuf" and dtype.itemsize <= 8


def planar(pixels: NDArray[Any]) -> NDArray[Any]:
    planes = np.moveaxis(np.atleast_3d(pixels), 2, 0)
    return planes[0] if len(planes) == 1 else planes


def interleaved(planes: NDArray[Any]) -> NDArray[Any]:
    """Dense and in the machine's byte order, as encoders take it. One channel gives [y, x]."""
    pixels = np.moveaxis(planes.reshape(-1, *planes.shape[-2:]), 0, 2)
    return np.ascontiguousarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels, planes.dtype.newbyteorder("="))


def upright(pixels: NDArray[Any], orientation: Any) -> NDArray[Any]:
    swap, y_step, x_step = _TURNS.get(orientation, (False, 1, 1))
    return (pixels.swapaxes(0, 1) if swap else pixels)[::y_step, ::x_step]


def exif_orientation(exif: bytes | None) -> Any:
    """Viewers show a picture whose EXIF block is unreadable as it is stored, so that gives None."""
    if not exif:
        return None
    from PIL import Image

    tags = Image.Exif()
    try:
        tags.load(exif)
        return tags.get(ORIENTATION_TAG)
    except (SyntaxError, ValueError, OSError, struct.error):
        return None


def through_palette(indices: NDArray[Any], palette: NDArray[Any]) -> NDArray[Any]:
    if (highest := int(indices.max())) >= len(palette):
        raise Damaged(f"a pixel has the index {highest}, and the palette has {len(palette)} colours")
    return palette.take(indices, axis=0)


def low_depth_step(depth: int) -> int:
    """What one step of a sample is worth. 1, 2 and 4 bits spread exactly over 0..255, and the rest stay as stored."""
    return {1: 255, 2: 85, 4: 17}.get(depth, 1)
