"""WebP, through Pillow."""

from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.WebPImagePlugin import WebPImageFile

from conformance.images.pixels import Refused, SizeCheck, exif_orientation, interleaved, planar, upright


def read(path: Path, check_size: SizeCheck) -> NDArray[Any]:
    with WebPImageFile(path) as image:
        check_size(image.size)
        if image.n_frames > 1:
            raise Refused("it is an animation. Save the frame that you want as a file of its own")
        return planar(upright(np.asarray(image), exif_orientation(image.info.get("exif"))))


def write(file: BinaryIO, array: NDArray[Any]) -> None:
    # Without `exact`, the colour under an alpha of 0 would be dropped.
    Image.fromarray(interleaved(array)).save(file, "WEBP", lossless=True, exact=True)
