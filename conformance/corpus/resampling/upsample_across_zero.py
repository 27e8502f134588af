"""Halving a negative coordinate rounds down, so pairs of pixels stay pairs on both sides of zero."""

import halide as hl
import numpy as np

SIZE = [23]
MINS = [-11]


def build():
    x, coarse, out = hl.Var("x"), hl.Func("coarse"), hl.Func("out")
    coarse[x] = x * x * x + 5
    out[x] = 3 * coarse[x / 2] + coarse[x / 2 - 1 + 2 * (x % 2)]
    coarse.compute_root()
    return out.vectorize(x, 4)


def expected():
    x = np.arange(-11, 12, dtype=np.int32)
    return 3 * ((x // 2) ** 3 + 5) + (x // 2 + np.where(x % 2, 1, -1).astype(np.int32)) ** 3 + 5
