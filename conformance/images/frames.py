"""Raw frames. They have no header, so the file argument gives the format and the size: `frame.yuv:nv12:1920x1080`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from conformance.images.pixels import Refused, SizeCheck
from refhalide.operators import packing
from refhalide.operators.layouts import LAYOUTS, Layout, Size, layout_of
from refhalide.support.errors import UsageError
from refhalide.support.files import replacing

FORM = "FILE:FORMAT:WxH, as in frame.yuv:nv12:1920x1080"
_WITH_SIZE = re.compile(r"(.+):(\w+):([0-9]{1,18})x([0-9]{1,18})", re.IGNORECASE | re.DOTALL)


@contextmanager
def explained(context: str) -> Iterator[None]:
    """The operators raise ValueError, since they also run where refhalide's errors do not exist."""
    try:
        yield
    except (ValueError, Refused) as error:
        raise UsageError(f"{context}: {str(error)[0].lower()}{str(error)[1:].rstrip('.')}.") from error


@dataclass(frozen=True)
class Frame:
    """Only writing can do without the size."""

    path: Path
    layout: Layout
    size: Size | None = None

    def read(self, check_size: SizeCheck = lambda _: None) -> NDArray[Any]:
        with explained(f"Cannot read {self.path}"):
            if self.size is None:
                raise Refused(f"a raw frame does not hold its size. Give it as {self.path}:{self.layout.name}:WxH")
            check_size(self.size)
            try:
                with self.path.open("rb") as file:
                    packing.check_length(self.layout, self.size, self.path.stat().st_size)
                    return packing.unpack(file.read(), self.layout.name, self.size)
            except OSError as error:
                raise Refused(error.strerror or error) from error

    def check_fits(self, array: NDArray[Any]) -> None:
        """By type and shape alone."""
        with explained(f"Cannot write {self.path}"):
            packing.check_form(self.layout, array)
            if self.size not in (None, array.shape[:0:-1]):
                raise Refused(f"the data is {array.shape[2]}x{array.shape[1]}. Give that size, or leave the size out")

    def write(self, array: NDArray[Any]) -> None:
        self.check_fits(array)
        with explained(f"Cannot write {self.path}"):
            data = packing.pack(array, self.layout.name)
        with replacing(self.path) as file:
            file.write(data)


def frame_of(argument: Path) -> Frame | None:
    """None for an ordinary file, whose name may have colons too."""
    if found := _WITH_SIZE.fullmatch(argument.name):
        with explained(f"Cannot use {argument}"):
            return Frame(argument.parent / found[1], layout_of(found[2].lower()), (int(found[3]), int(found[4])))
    name, _, format = argument.name.rpartition(":")
    return Frame(argument.parent / name, LAYOUTS[format.lower()]) if name and format.lower() in LAYOUTS else None


def file_of(argument: Path) -> Path:
    """The file itself, without any format and size."""
    return frame.path if (frame := frame_of(argument)) else argument
