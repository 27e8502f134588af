"""A Func is cloned after rfactor has split its update."""

import halide as hl
import numpy as np

SIZE = [8]


def build():
    x, u = hl.vars("x u")
    total, out = map(hl.Func, ["total", "out"])
    r = hl.RDom([(0, 2), (0, 2)])
    total[x] = 0
    total[x] += r.x + x
    out[x] = total[x]
    total.update().rfactor(r.y, u)
    total.clone_in(out)
    return out


def expected():
    return np.arange(8, dtype=np.int32) * 4 + 2
