"""A window's leading end rests at first, so Halide's early start never fills the points behind it."""

import halide as hl
import numpy as np

SIZE = [6]


def build():
    x, f, out = hl.Var("x"), hl.Func("f"), hl.Func("out")
    f[x] = x + 10
    out[x] = f[hl.max(x - 1, 2)] + f[x]
    f.store_root().compute_at(out, x)
    return out


def expected():
    x = np.arange(6, dtype=np.int32)
    return np.maximum(x - 1, 2) + x + 20
