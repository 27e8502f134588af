"""The output is no multiple of the driver's alignment."""

import halide as hl
import numpy as np

SIZE = [20]


def build():
    x, xi = hl.vars("x xi")
    out = hl.Func("out")
    out[x] = x
    out.gpu_tile(x, xi, 4)
    return out


def expected():
    return np.arange(20, dtype=np.int32)
