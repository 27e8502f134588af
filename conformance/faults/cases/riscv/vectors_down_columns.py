"""Vectors of 16-bit values are stored with a stride."""

import halide as hl
import numpy as np

SIZE = [8, 8]


def build():
    x, y = hl.vars("x y")
    out = hl.Func("out")
    out[x, y] = hl.u16(y)
    out.vectorize(y, 8)
    return out


def expected():
    return np.mgrid[:8, :8][0].astype(np.uint16)
