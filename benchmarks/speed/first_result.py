"""The fresh process that times one gallery pipeline: python -m ... IMPLEMENTATION ENTRY. It prints the seconds."""

import importlib
import sys
import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from conformance.images.reading import read_image
from refhalide import gallery

SIZE = [1920, 1080, 3]


def _picture(entry: str) -> NDArray[Any]:
    """The entry's photograph, repeated to fill the frame."""
    photograph = read_image(gallery.photograph(entry))
    sides = zip(SIZE[: photograph.ndim][::-1], photograph.shape, strict=True)
    return np.ascontiguousarray(np.pad(photograph, [(0, wanted - held) for wanted, held in sides], "wrap"))


def main(implementation: str, entry: str) -> None:
    hl: Any = importlib.import_module(implementation)
    picture = _picture(entry)
    declare = hl.ImageParam

    def bound(*arguments: Any) -> Any:
        src = declare(*arguments)
        src.set(hl.Buffer(picture))
        return src

    # A gallery file hands out only its output, so its input is bound as it is declared.
    sys.modules["refhalide"] = hl
    hl.ImageParam = bound
    build = getattr(importlib.import_module(f"{gallery.__name__}.{entry}"), gallery.SCHEDULES[entry][0])
    start = time.perf_counter()
    output = build()
    output.realize(SIZE[: output.dimensions()])
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main(*sys.argv[1:])
