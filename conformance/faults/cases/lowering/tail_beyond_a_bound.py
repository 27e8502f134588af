"""A tile of two points shifts out of a Func whose extent is bounded to one."""

import halide as hl
import numpy as np

SIZE = [4]


def build():
    x, xo, xi = hl.vars("x xo xi")
    f, out = map(hl.Func, ["f", "out"])
    f[x] = x + 1
    out[x] = f[x]
    f.compute_at(out, x).bound_extent(x, 1).split(x, xo, xi, 2)
    return out


def expected():
    return np.arange(4, dtype=np.int32) + 1
