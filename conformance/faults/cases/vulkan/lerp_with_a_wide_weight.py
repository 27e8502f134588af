"""A kernel interpolates by a 32-bit weight."""

import halide as hl
import numpy as np

SIZE = [64]
DATA = np.array([0, 2**32 - 1] * 32, np.uint32)


def build():
    x, xi = hl.vars("x xi")
    out = hl.Func("out")
    src = hl.ImageParam(hl.UInt(32), 1, "src")
    src.set(hl.Buffer(DATA).copy())
    out[x] = hl.lerp(hl.u8(10), hl.u8(20), src[x])
    out.gpu_tile(x, xi, 4)
    return out


def expected():
    return np.where(DATA == 0, 10, 20).astype(np.uint8)
