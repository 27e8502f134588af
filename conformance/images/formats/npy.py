"""numpy's own files, of any rank."""

from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from conformance.images.pixels import Refused, SizeCheck, is_halide_type


def read(path: Path, check_size: SizeCheck) -> NDArray[Any]:
    try:
        # Mapped, so that a header which claims a huge array allocates nothing.
        array: np.memmap[Any, Any] = np.load(path, mmap_mode="r", allow_pickle=False)
    except ValueError as error:
        if "Python objects" not in str(error):
            raise
        raise Refused("it holds Python objects. Save an array of bools, integers or floats") from error
    check_size(array.shape[::-1])
    if not is_halide_type(array.dtype):
        raise Refused(f"it holds {array.dtype}, which is no type of Halide's. Save bools, integers or floats")
    if extra := path.stat().st_size - array.offset - array.nbytes:
        raise Refused(f"{extra:,} more bytes follow its array. Save each array as a file of its own")
    return array


def write(file: BinaryIO, array: NDArray[Any]) -> None:
    np.save(file, np.asarray(array, order="C"), allow_pickle=False)
