"""Rounding keeps the sign of zero, and leaves floats that no int32 holds as they are."""

import halide as hl
import numpy as np

SIZE = [6]


def _data():
    return np.array([2.5, -0.25, 3e9, -1e20, np.inf, -np.inf], np.float32)


def build():
    x = hl.Var("x")
    out = hl.Func("out")
    src = hl.ImageParam(hl.Float(32), 1, "src")
    src.set(hl.Buffer(_data()).copy())
    out[x] = hl.round(src[x])
    return out


def expected():
    return np.rint(_data())
