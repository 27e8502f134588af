"""A Func of varying size is computed inside one thread loop, and outside another."""

import halide as hl
import numpy as np

SIZE = [8, 4]


def build():
    x, y, xi, yi = hl.vars("x y xi yi")
    f, out = map(hl.Func, ["f", "out"])
    f[x, y] = x + y
    out[x, y] = f[x, y]
    out.gpu_tile(x, y, xi, yi, 2, 2, hl.TailStrategy.GuardWithIf)
    f.compute_at(out, yi)
    return out


def expected():
    y, x = np.mgrid[:4, :8]
    return (x + y).astype(np.int32)
