"""An asynchronous producer is stored outside its consumer, both of whose stages read it."""

import halide as hl
import numpy as np

SIZE = [8]


def build():
    x = hl.Var("x")
    f, out = map(hl.Func, ["f", "out"])
    f[x] = x
    out[x] = f[x]
    out[x] += f[x]
    f.compute_at(out, x).store_root().async_()
    return out


def expected():
    return np.arange(8, dtype=np.int32) * 2
