"""The lanes of a blend are ShiftInwards tiles. A masked lane lands on the last tile, and Halide puts the old contents
back over it.
"""

import halide as hl
import numpy as np

SIZE = [9]


def build():
    x, xo, xi, xoo, xoi = (hl.Var(n) for n in ("x", "xo", "xi", "xoo", "xoi"))
    out = hl.Func("out")
    out[x] = x + 100
    out.split(x, xo, xi, 4, hl.TailStrategy.ShiftInwards)
    return out.split(xo, xoo, xoi, 2, hl.TailStrategy.RoundUpAndBlend).vectorize(xoi)


def expected():
    return np.arange(9, dtype=np.int32) + 100
