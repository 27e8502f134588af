"""Dividing by zero gives zero."""

import halide as hl
import numpy as np

SIZE = [16]
DATA = np.arange(16, dtype=np.uint32) % 3


def build():
    x, xi = hl.vars("x xi")
    out = hl.Func("out")
    src = hl.ImageParam(hl.UInt(32), 1, "src")
    src.set(hl.Buffer(DATA).copy())
    out[x] = hl.u32(60) / src[x]
    out.gpu_tile(x, xi, 4)
    return out


def expected():
    return np.where(DATA == 0, 0, 60 // np.maximum(DATA, 1))
