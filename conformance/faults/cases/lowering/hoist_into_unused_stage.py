"""Storage is hoisted into a consumer that has an update which does not read it."""

import halide as hl
import numpy as np

SIZE = [4, 3]


def build():
    x, y = hl.vars("x y")
    f, out = map(hl.Func, ["f", "out"])
    f[x, y] = x + y
    out[x, y] = f[x, y]
    out[0, y] = -1
    f.compute_at(out, x).hoist_storage(out, y)
    return out


def expected():
    y, x = np.mgrid[:3, :4]
    return np.where(x == 0, -1, x + y).astype(np.int32)
