"""A predicate and its update both read a Func that has an update and no schedule."""

import halide as hl
import numpy as np

SIZE = [4]


def build():
    x = hl.Var("x")
    f, out = map(hl.Func, ["f", "out"])
    f[x] = x
    f[1] = 9
    r = hl.RDom([(0, 3)])
    r.where(f[r] > 0)
    out[x] = 0
    out[x] += f[r]
    return out


def expected():
    return np.full(4, 9 + 2, np.int32)
