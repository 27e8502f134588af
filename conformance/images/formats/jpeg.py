"""JPEG, through Pillow."""

from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from conformance.images.pixels import Refused, SizeCheck, exif_orientation, interleaved, planar, upright

QUALITY = 95


def read(path: Path, check_size: SizeCheck) -> NDArray[Any]:
    try:
        # `Image.open` would hide why a file is refused, and has a pixel limit of its own.
        image = JpegImageFile(path)
    except SyntaxError as error:
        if "-bit" not in str(error):
            raise
        raise Refused("it is a JPEG whose samples are not 8 bits. Convert it to a 16-bit PNG") from error
    with image:
        check_size(image.size)
        if image.mode not in ("L", "RGB"):
            raise Refused(f"it is a {image.mode} JPEG, whose channels would pass for RGBA. Convert it to RGB")
        return planar(upright(np.asarray(image), exif_orientation(image.info.get("exif"))))


def write(file: BinaryIO, array: NDArray[Any]) -> None:
    Image.fromarray(interleaved(array)).save(file, "JPEG", quality=QUALITY)
