"""bound_extent on a Func whose nested tails reach before its region. Halide leaves the needed points unwritten."""

import halide as hl
import numpy as np

SIZE = [3]


def build():
    x, xo, xi, xio, xii, top, low = (hl.Var(n) for n in ("x", "xo", "xi", "xio", "xii", "top", "low"))
    part, out = hl.Func("part"), hl.Func("out")
    part[x] = x * x + 100
    out[x] = part[x]
    part.compute_root().split(x, xo, xi, 3, hl.TailStrategy.GuardWithIf)
    part.split(xi, xio, xii, 4, hl.TailStrategy.RoundUpAndBlend).split(xio, top, low, 2, hl.TailStrategy.ShiftInwards)
    part.bound_extent(x, 3)
    return out


def expected():
    return np.arange(3, dtype=np.int32) ** 2 + 100
