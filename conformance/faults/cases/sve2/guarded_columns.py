"""Vectors run down the columns, with a guarded tail."""

import halide as hl
import numpy as np

SIZE = [2, 5]


def build():
    x, y = hl.vars("x y")
    out = hl.Func("out")
    out[x, y] = hl.f32(y)
    out.vectorize(y, 4, hl.TailStrategy.GuardWithIf)
    return out


def expected():
    return np.mgrid[:5, :2][0].astype(np.float32)
