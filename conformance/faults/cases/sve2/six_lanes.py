"""A remainder in six lanes, which no scalable vector has."""

import halide as hl
import numpy as np

SIZE = [12]
DATA = np.arange(1, 13, dtype=np.int32)


def build():
    x = hl.Var("x")
    out = hl.Func("out")
    src = hl.ImageParam(hl.Int(32), 1, "src")
    src.set(hl.Buffer(DATA).copy())
    out[x] = 1000 % src[x]
    out.vectorize(x, 6)
    return out


def expected():
    return 1000 % DATA
