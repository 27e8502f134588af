"""A copy in vectors of half a register."""

import halide as hl
import numpy as np

SIZE = [16]
DATA = np.arange(16, dtype=np.uint16)


def build():
    x = hl.Var("x")
    out = hl.Func("out")
    src = hl.ImageParam(hl.UInt(16), 1, "src")
    src.set(hl.Buffer(DATA).copy())
    out[x] = src[x]
    out.vectorize(x, 8)
    return out


def expected():
    return DATA
