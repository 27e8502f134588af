"""The magnitudes of a vector of float16."""

import halide as hl
import numpy as np

SIZE = [8]
DATA = np.arange(-4, 4, dtype=np.float16)


def build():
    x = hl.Var("x")
    out = hl.Func("out")
    src = hl.ImageParam(hl.Float(16), 1, "src")
    src.set(hl.Buffer(DATA).copy())
    out[x] = hl.abs(src[x])
    out.vectorize(x, 8)
    return out


def expected():
    return np.abs(DATA)
