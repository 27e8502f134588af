"""Sums of eight neighbours, vectorized along the sum and across sixteen outputs."""

import halide as hl
import numpy as np

SIZE = [16]
DATA = np.arange(23, dtype=np.int16)


def build():
    x = hl.Var("x")
    out = hl.Func("out")
    src = hl.ImageParam(hl.Int(16), 1, "src")
    src.set(hl.Buffer(DATA).copy())
    r = hl.RDom([(0, 8)])
    out[x] = 0
    out[x] += hl.i32(src[x + r])
    out.update().atomic().vectorize(r).vectorize(x, 16)
    return out


def expected():
    return np.convolve(DATA, np.ones(8, np.int32), "valid")
