"""Sums of eight values, vectorized along the sum and across eight outputs."""

import halide as hl
import numpy as np

SIZE = [8]
DATA = np.arange(64, dtype=np.int16)


def build():
    x = hl.Var("x")
    out = hl.Func("out")
    src = hl.ImageParam(hl.Int(16), 1, "src")
    src.set(hl.Buffer(DATA).copy())
    r = hl.RDom([(0, 8)])
    out[x] = 0
    out[x] += hl.i32(src[8 * x + r])
    out.update().atomic().vectorize(r).vectorize(x, 8)
    return out


def expected():
    return DATA.reshape(8, 8).sum(1, dtype=np.int32)
