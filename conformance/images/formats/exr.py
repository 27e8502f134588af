"""OpenEXR, through its own library."""

from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import OpenEXR
from numpy.typing import NDArray

from conformance.images.pixels import Damaged, Refused, SizeCheck
from conformance.support.cleanup import temporary_folder

_CHANNELS = {1: "Y", 2: "YA", 3: "RGB", 4: "RGBA"}


def read(path: Path, check_size: SizeCheck) -> NDArray[Any]:
    """The data window. A file of one channel may call it anything, such as Z."""
    parts = OpenEXR.File(str(path), header_only=True).parts
    if len(parts) > 1 or "deep" in str(parts[0].header.get("type")):
        raise Refused("it has several parts, or deep pixels. Save one flat image as a file of its own")
    first, last = parts[0].header["dataWindow"]
    check_size((np.int64(last) - first + 1).tolist())
    whole = OpenEXR.File(str(path), separate_channels=True)
    if not whole.parts:
        raise Damaged("its pixels cannot be decoded")
    channels = {name: each.pixels for name, each in whole.channels().items()}
    names = list(channels if len(channels) == 1 else _CHANNELS.get(len(channels), ""))
    if set(names) != set(channels):
        raise Refused(f"its channels are {', '.join(channels)}. Save Y or R, G and B, with A or without")
    if len({(each.dtype, each.shape) for each in channels.values()}) > 1:
        raise Refused("its channels differ in type or in sampling. Save them alike")
    planes = np.stack([channels[name] for name in names])
    return planes[0] if len(planes) == 1 else planes


def write(file: BinaryIO, array: NDArray[Any]) -> None:
    planes = np.ascontiguousarray(array).reshape(-1, *array.shape[-2:])
    header = {"compression": OpenEXR.ZIP_COMPRESSION, "type": OpenEXR.scanlineimage}
    with temporary_folder() as folder:
        OpenEXR.File(header, dict(zip(_CHANNELS[len(planes)], planes, strict=True))).write(str(folder / "image.exr"))
        file.write((folder / "image.exr").read_bytes())
