"""BMP, through Pillow."""

from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.BmpImagePlugin import BmpImageFile

from conformance.images.pixels import SizeCheck, interleaved, planar


def read(path: Path, check_size: SizeCheck) -> NDArray[Any]:
    with BmpImageFile(path) as image:
        check_size(image.size)
        return planar(np.asarray(image.convert({"1": "L", "P": "RGB"}.get(image.mode, image.mode))))


def write(file: BinaryIO, array: NDArray[Any]) -> None:
    Image.fromarray(interleaved(array)).save(file, "BMP")
