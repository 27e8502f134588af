"""Halving a negative coordinate rounds down."""

import halide as hl
import numpy as np

SIZE = [7]
MINS = [-3]


def build():
    x, out = hl.Var("x"), hl.Func("out")
    out[x] = x / 2
    return out.vectorize(x, 4)


def expected():
    return np.arange(-3, 4, dtype=np.int32) // 2
