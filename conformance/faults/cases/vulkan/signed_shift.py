"""A negative number is shifted right by an unsigned count."""

import halide as hl
import numpy as np

SIZE = [16]
DATA = np.full(16, -1000, np.int32)


def build():
    x, xi = hl.vars("x xi")
    out = hl.Func("out")
    src = hl.ImageParam(hl.Int(32), 1, "src")
    src.set(hl.Buffer(DATA).copy())
    out[x] = src[x] >> hl.u32(x)
    out.gpu_tile(x, xi, 4)
    return out


def expected():
    return DATA >> np.arange(16, dtype=np.int32)
