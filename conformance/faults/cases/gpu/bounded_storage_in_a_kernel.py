"""A Func inside a kernel has bound_storage, which takes a check at run time."""

import halide as hl
import numpy as np

SIZE = [1, 4]


def build():
    x, y, yi = hl.vars("x y yi")
    f, out = map(hl.Func, ["f", "out"])
    f[x, y] = hl.u8(x)
    out[x, y] = hl.u16(f[hl.i32(f[x, y]) % 8, y])
    out.gpu_tile(y, yi, 2)
    f.compute_at(out, x).bound_storage(x, 21)
    return out


def expected():
    return np.zeros((4, 1), np.uint16)
