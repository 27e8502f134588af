"""Two Funcs are called f and f_0, and the first has memory on the device for each thread."""

import halide as hl
import numpy as np

SIZE = [16]


def build():
    x, xi = hl.vars("x xi")
    f, f_0, out = map(hl.Func, ["f", "f_0", "out"])
    size = hl.Param(hl.Int(32), "size", 1)
    f[x] = x
    f_0[x] = 2 * x
    out[x] = f[x] + f[x + size] + f_0[x]
    out.gpu_tile(x, xi, 4)
    f.compute_at(out, xi)
    f_0.compute_root()
    return out


def expected():
    return np.arange(16, dtype=np.int32) * 4 + 1
