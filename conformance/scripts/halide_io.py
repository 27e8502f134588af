"""Stands in for `halide.imageio` in the scripts that refhalide runs."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from conformance.images.reading import read_image
from conformance.images.writing import write_image
from refhalide.support.errors import UnsupportedError


def is_interleaved(im: Any) -> bool:
    """A guess from the shape: a short last axis is the channels, unless the first is short too."""
    shape = np.shape(im)
    return len(shape) == 3 and shape[2] <= 4 < shape[0]


def copy_to_planar(im: Any) -> NDArray[Any]:
    return np.array(np.moveaxis(np.asarray(im), 2, 0) if is_interleaved(im) else im, order="C")


def copy_to_interleaved(im: Any) -> NDArray[Any]:
    planar = np.ndim(im) == 3 and not is_interleaved(im)
    return np.array(np.moveaxis(np.asarray(im), 0, 2) if planar else im, order="C")


def imread(uri: str | os.PathLike[str], format: str | None = None, **options: Any) -> NDArray[Any]:
    return read_image(_path(uri, format, options))


def imwrite(uri: str | os.PathLike[str], im: Any, format: str | None = None, **options: Any) -> None:
    write_image(_path(uri, format, options), copy_to_planar(im))


def _path(uri: Any, format: str | None, options: dict[str, Any]) -> Path:
    """The imageio package is not behind these calls, so what only it would understand is refused."""
    if not isinstance(uri, str | os.PathLike):
        raise UnsupportedError(f"halide.imageio takes the path of a file here, and got {type(uri).__name__}.")
    path = Path(uri)
    if options:
        raise UnsupportedError(f"The imageio option {next(iter(options))} is not supported. Leave it out.")
    if format and _format_name(format) != _format_name(path.suffix):
        raise UnsupportedError(f"The format {format} is not supported for {path}. Name the file for its format.")
    return path


def _format_name(text: str) -> str:
    name = text.lower().lstrip(".")
    return {"jpg": "jpeg", "tif": "tiff"}.get(name, name)
