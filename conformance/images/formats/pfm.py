"""PFM: float32, grey or RGB, with the bottom row first. Pillow reads only the grey kind."""

import re
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from conformance.images.pixels import Damaged, SizeCheck, interleaved, planar

_HEADER = re.compile(rb"P([Ff])\s+(\d{1,10})\s+(\d{1,10})\s+(-?)[\d.eE+-]{1,40}(?:\r\n|\s)")


def read(path: Path, check_size: SizeCheck) -> NDArray[Any]:
    with path.open("rb") as file:
        header = _HEADER.match(file.read(256))
        if header is None:
            raise Damaged("the header does not give a width, a height and a scale")
        width, height = int(header[2]), int(header[3])
        check_size((width, height))
        file.seek(header.end())
        # The sign of the scale gives the byte order. Its size changes no sample.
        samples = np.frombuffer(file.read(), "<f4" if header[4] else ">f4")
    return planar(samples.reshape(height, width, 3 if header[1] == b"F" else 1)[::-1])


def write(file: BinaryIO, array: NDArray[Any]) -> None:
    pixels = interleaved(array)
    file.write(f"P{'f' if pixels.ndim == 2 else 'F'}\n{pixels.shape[1]} {pixels.shape[0]}\n-1.0\n".encode())
    file.write(pixels[::-1].astype("<f4").tobytes())
