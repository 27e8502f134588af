"""A sliding Func has a ShiftInwards tail and an update. On a step that needs nothing new, Halide runs only the
update.
"""

import halide as hl
import numpy as np

SIZE = [6]


def build():
    x, xo, xi, part, out = hl.Var("x"), hl.Var("xo"), hl.Var("xi"), hl.Func("part"), hl.Func("out")
    part[x] = x * x
    part[x] += 100
    out[x] = part[x / 2] + part[x / 2 + 1]
    part.store_root().compute_at(out, x).split(x, xo, xi, 2, hl.TailStrategy.ShiftInwards)
    return out


def expected():
    part = np.arange(4, dtype=np.int32) ** 2 + 100
    return np.repeat(part[:-1] + part[1:], 2)
