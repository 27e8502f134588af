"""A loop inside a kernel has a negative extent, so it never runs."""

import halide as hl
import numpy as np

SIZE = [16]


def build():
    x, xi = hl.vars("x xi")
    out = hl.Func("out")
    count = hl.Param(hl.Int(32), "count", -2)
    r = hl.RDom([(0, count)])
    out[x] = 0
    out[x] += r + 1
    out.update().gpu_tile(x, xi, 4)
    return out


def expected():
    return np.zeros(16, np.int32)
