"""A kernel compares a vector of floats, under StrictFloat."""

import halide as hl
import numpy as np

SIZE = [16]
DATA = np.arange(16, dtype=np.float32)


def build():
    x, xi = hl.vars("x xi")
    out = hl.Func("out")
    src = hl.ImageParam(hl.Float(32), 1, "src")
    src.set(hl.Buffer(DATA).copy())
    out[x] = hl.select(src[x] < 5, 1, 2)
    out.vectorize(x, 4).gpu_tile(x, xi, 4)
    return out


def expected():
    return np.where(DATA < 5, 1, 2).astype(np.int32)
