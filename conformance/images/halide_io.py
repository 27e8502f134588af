"""Stands in for `halide.imageio` in the scripts that refhalide runs."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from conformance.images.reading import read_image
from conformance.images.writing import write_image


def is_interleaved(im: Any) -> bool:
    """A guess from the shape: a short last axis is the channels, unless the first is short too."""
    shape = np.shape(im)
    return len(shape) == 3 and shape[2] <= 4 < shape[0]


def copy_to_planar(im: Any) -> NDArray[Any]:
    return np.array(np.moveaxis(np.asarray(im), 2, 0) if is_interleaved(im) else im, order="C")


def copy_to_interleaved(im: Any) -> NDArray[Any]:
    planar = np.ndim(im) == 3 and not is_interleaved(im)
    return np.array(np.moveaxis(np.asarray(im), 0, 2) if planar else im, order="C")


def imread(uri: str | os.PathLike[str]) -> NDArray[Any]:
    return read_image(Path(uri))


def imwrite(uri: str | os.PathLike[str], im: Any) -> None:
    write_image(Path(uri), copy_to_planar(im))
