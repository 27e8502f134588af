"""The bits of a vector are inverted."""

import halide as hl
import numpy as np

SIZE = [4]
DATA = np.arange(4, dtype=np.int32)


def build():
    x = hl.Var("x")
    out = hl.Func("out")
    src = hl.ImageParam(hl.Int(32), 1, "src")
    src.set(hl.Buffer(DATA).copy())
    out[x] = ~src[x]
    out.vectorize(x, 4)
    return out


def expected():
    return ~DATA
