"""A kernel counts bits."""

import halide as hl
import numpy as np

SIZE = [16]
DATA = 2 ** np.arange(16, dtype=np.uint32) - 1


def build():
    x, xi = hl.vars("x xi")
    out = hl.Func("out")
    src = hl.ImageParam(hl.UInt(32), 1, "src")
    src.set(hl.Buffer(DATA).copy())
    out[x] = hl.popcount(src[x])
    out.gpu_tile(x, xi, 4)
    return out


def expected():
    return np.arange(16, dtype=np.uint32)
