"""The four conditions that reuse the image, read more than two periods beyond each edge."""

import halide as hl
import numpy as np

SIZE = [31]
MINS = [-13]
DATA = np.array([10, 255, 0, 77, 128], np.uint8)


def build():
    src, x, out = hl.Buffer(DATA).copy(), hl.Var("x"), hl.Func("out")
    out[x] = (
        hl.BoundaryConditions.repeat_edge(src)[x],
        hl.BoundaryConditions.repeat_image(src)[x],
        hl.BoundaryConditions.mirror_image(src)[x],
        hl.BoundaryConditions.mirror_interior(src)[x],
    )
    return out.vectorize(x, 4)


def expected():
    return tuple(np.pad(DATA, 13, mode) for mode in ("edge", "wrap", "symmetric", "reflect"))
