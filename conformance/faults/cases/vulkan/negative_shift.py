"""An unsigned number is shifted right by a negative count, which shifts it left."""

import halide as hl
import numpy as np

SIZE = [16]
DATA = -np.arange(16, dtype=np.int32)


def build():
    x, xi = hl.vars("x xi")
    out = hl.Func("out")
    src = hl.ImageParam(hl.Int(32), 1, "src")
    src.set(hl.Buffer(DATA).copy())
    out[x] = hl.rounding_shift_right(hl.u32(5), src[x])
    out.gpu_tile(x, xi, 4)
    return out


def expected():
    return (5 << -DATA).astype(np.uint32)
