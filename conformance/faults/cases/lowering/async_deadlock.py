"""An asynchronous producer has folded storage. On the JIT this hangs."""

import halide as hl
import numpy as np

SIZE = [1, 16]


def build():
    x, y, xi = hl.vars("x y xi")
    f, out = map(hl.Func, ["f", "out"])
    f[x, y] = x + y
    out[x, y] = f[x + 2, y] + f[x - 2, y]
    out.split(x, x, xi, 1, hl.TailStrategy.GuardWithIf).parallel(x)
    f.compute_at(out, xi).store_at(out, x).async_()
    return out


def expected():
    return np.arange(16, dtype=np.int32).reshape(16, 1) * 2
