"""round goes to even at a tie, and floor, ceil and trunc go their own ways, up to where floats have no fraction."""

import halide as hl
import numpy as np

SIZE = [11]
VALUES = np.array([-8388607.5, -2.5, -1.5, -1.25, 0, 0.49999997, 0.5, 1.5, 2.5, 8388609, 3e38], np.float32)


def build():
    src, x, out = hl.Buffer(VALUES).copy(), hl.Var("x"), hl.Func("out")
    out[x] = (hl.round(src[x]), hl.floor(src[x]), hl.ceil(src[x]), hl.trunc(src[x]))
    return out.vectorize(x, 4)


def expected():
    return np.rint(VALUES), np.floor(VALUES), np.ceil(VALUES), np.trunc(VALUES)
