"""A Param chooses between two vectors."""

import halide as hl
import numpy as np

SIZE = [16]
DATA = np.arange(16, dtype=np.int32)


def build():
    x = hl.Var("x")
    out = hl.Func("out")
    src = hl.ImageParam(hl.Int(32), 1, "src")
    src.set(hl.Buffer(DATA).copy())
    k = hl.Param(hl.Int(32), "k", 1)
    out[x] = hl.select(k < 0, 7, src[x])
    out.vectorize(x, 16)
    return out


def expected():
    return DATA
