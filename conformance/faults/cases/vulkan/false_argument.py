"""A kernel is given a bool that is false."""

import halide as hl
import numpy as np

SIZE = [16]


def build():
    x, xi = hl.vars("x xi")
    out = hl.Func("out")
    flag = hl.Param(hl.Bool(), "flag", False)
    out[x] = hl.select(flag, x, -x)
    out.gpu_tile(x, xi, 4)
    return out


def expected():
    return -np.arange(16, dtype=np.int32)
