"""A blended tail is wider than its Func, whose bounds are aligned to 3."""

import halide as hl
import numpy as np

SIZE = [9]


def build():
    x, xo, xi = hl.vars("x xo xi")
    f, out = map(hl.Func, ["f", "out"])
    f[x] = x + 1
    out[x] = f[x]
    out.split(x, xo, xi, 4)
    f.compute_at(out, xo).align_bounds(x, 3).split(x, xo, xi, 5, hl.TailStrategy.ShiftInwardsAndBlend)
    return out


def expected():
    return np.arange(9, dtype=np.int32) + 1
