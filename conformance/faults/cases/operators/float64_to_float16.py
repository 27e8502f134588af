"""A float64 is cast straight to a float16."""

import halide as hl
import numpy as np

SIZE = [3]
DATA = np.array([1, 0.25, -300], np.float64)


def build():
    x = hl.Var("x")
    out = hl.Func("out")
    src = hl.ImageParam(hl.Float(64), 1, "src")
    src.set(hl.Buffer(DATA).copy())
    out[x] = hl.cast(hl.Float(16), src[x])
    return out


def expected():
    return DATA.astype(np.float16)
