"""A kernel interpolates a vector of bytes."""

import halide as hl
import numpy as np

SIZE = [64]
DATA = np.arange(64, dtype=np.uint8)


def build():
    x, xi = hl.vars("x xi")
    out = hl.Func("out")
    src = hl.ImageParam(hl.UInt(8), 1, "src")
    src.set(hl.Buffer(DATA).copy())
    out[x] = hl.lerp(hl.u8(0), hl.u8(255), src[x])
    out.vectorize(x, 4).gpu_tile(x, xi, 4)
    return out


def expected():
    return DATA
