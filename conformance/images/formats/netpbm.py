"""PGM and PPM, binary and plain. Samples stay as stored, where Pillow would rescale or narrow them."""

import math
import mmap
import re
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from conformance.images.pixels import Damaged, Refused, SizeCheck, interleaved, planar

_COMMENT = rb"#[^\r\n]*+"
_FIELD = rb"(?:\s|%b)++(\d{1,20}+)" % _COMMENT
_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?P([2356])%b(?:%b)?\s" % (_FIELD * 3, _COMMENT))
_NEXT_IMAGE = re.compile(rb"\s*+P[1-7]\s")
_SEVERAL = "it holds several images. Save the one that you want as a file of its own"


def read(path: Path, check_size: SizeCheck) -> NDArray[Any]:
    # Mapped, so that a file past the limit is refused unread.
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:
        match = _HEADER.match(contents)
        if match is None:
            raise Damaged("the header does not give a width, a height and a maxval")
        kind, width, height, maxval = map(int, match.groups())
        check_size((width, height))
        header = match[0]
        body = contents[match.end() :]
    if not 0 < maxval < 65536:
        raise Damaged(f"the maxval is {maxval}, and must be from 1 to 65535")
    shape = (height, width, 3 if kind in (3, 6) else 1)
    dtype = np.dtype(">u2" if maxval > 255 else "u1")
    count = math.prod(shape)
    samples = _plain(body, count) if kind < 4 else np.frombuffer(_raster(header, body, count * dtype.itemsize), dtype)
    if samples.max() > maxval:
        raise Damaged(f"a sample is {samples.max():.0f}, and the maxval is {maxval}")
    return planar(samples.astype(dtype, copy=False).reshape(shape))


def _raster(header: bytes, body: bytes, size: int) -> bytes:
    """Samples can look like white space, so a byte too many or too few might shift them all. The length must fit."""
    if header.endswith(b"\r") and b"\r\n" in header:
        body = body.removeprefix(b"\n")
    if _NEXT_IMAGE.match(body, size):
        raise Refused(_SEVERAL)
    if len(body) != size and not (header.endswith(b"\n") and body[size:] == b"\n"):
        raise Damaged(f"the header promises {size:,} bytes of samples, and there are {len(body):,}")
    return body[:size]


def _plain(body: bytes, count: int) -> NDArray[Any]:
    text = re.sub(_COMMENT, b" ", body).strip()
    if stray := re.search(rb"[^\d\s]", text):
        if _NEXT_IMAGE.match(text, stray.start()):
            raise Refused(_SEVERAL)
        raise Damaged(f"samples are whole numbers, and there is a {stray[0].decode('latin-1')!r} among them")
    # As floats, so that a number of many digits cannot wrap into range.
    samples = np.fromstring(text, np.float64, sep=" ")
    if len(samples) != count:
        raise Damaged(f"the header promises {count:,} samples, and there are {len(samples):,}")
    return samples


def write(file: BinaryIO, array: NDArray[Any]) -> None:
    pixels = interleaved(array)
    height, width = pixels.shape[:2]
    file.write(f"P{5 if pixels.ndim == 2 else 6}\n{width} {height}\n{np.iinfo(pixels.dtype).max}\n".encode())
    file.write(pixels.astype(pixels.dtype.newbyteorder(">"), copy=False).data)
