"""A kernel copies vectors of three lanes."""

import halide as hl
import numpy as np

SIZE = [24]
DATA = np.arange(24, dtype=np.int32)


def build():
    x, xi = hl.vars("x xi")
    out = hl.Func("out")
    src = hl.ImageParam(hl.Int(32), 1, "src")
    src.set(hl.Buffer(DATA).copy())
    out[x] = src[x]
    out.vectorize(x, 3).gpu_tile(x, xi, 4)
    return out


def expected():
    return DATA
