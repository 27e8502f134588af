"""A mirror of an image that is one pixel wide has no interior to reflect, and repeats that pixel."""

import halide as hl
import numpy as np

SIZE = [7, 9]
DATA = np.array([[-128], [5], [127]], np.int8)


def build():
    x, y, out = hl.Var("x"), hl.Var("y"), hl.Func("out")
    out[x, y] = hl.BoundaryConditions.mirror_interior(hl.Buffer(DATA).copy())[x - 3, y - 3]
    return out


def expected():
    return np.pad(DATA, 3, "reflect")
