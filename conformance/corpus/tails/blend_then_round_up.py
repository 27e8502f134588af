"""The outer loop of a ShiftInwardsAndBlend split is rounded up by a second split, and Halide updates the last point
twice.
"""

import halide as hl
import numpy as np

SIZE = [9]


def build():
    x, xo, xi, xoo, xoi = (hl.Var(n) for n in ("x", "xo", "xi", "xoo", "xoi"))
    part, out = hl.Func("part"), hl.Func("out")
    part[x] = x
    part[x] += 100
    out[x] = part[x]
    part.compute_root().update().split(x, xo, xi, 4, hl.TailStrategy.ShiftInwardsAndBlend).split(xo, xoo, xoi, 2)
    return out


def expected():
    return np.arange(9, dtype=np.int32) + 100
