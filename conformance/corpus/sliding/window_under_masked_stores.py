"""A window lies under a PredicateStores tail whose loops are swapped. Halide writes past the window's storage."""

import halide as hl
import numpy as np

SIZE = [5]


def build():
    x, xo, xi = map(hl.Var, ["x", "xo", "xi"])
    f, g, out = map(hl.Func, ["f", "g", "out"])
    f[x] = x + 10
    g[x] = 1
    g[x] += f[x]
    out[x] = g[x]
    out.split(x, xo, xi, 4, hl.TailStrategy.PredicateStores).reorder(xo, xi)
    f.store_root().compute_at(out, xo)
    return out


def expected():
    return np.arange(5, dtype=np.int32) + 11
