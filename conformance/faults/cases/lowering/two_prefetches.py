"""A Func and its consumer both prefetch one input."""

import halide as hl
import numpy as np

SIZE = [4, 4]
DATA = np.arange(16, dtype=np.uint8).reshape(4, 4)


def build():
    x, y = hl.vars("x y")
    f, out = map(hl.Func, ["f", "out"])
    src = hl.ImageParam(hl.UInt(8), 2, "src")
    src.set(hl.Buffer(DATA).copy())
    f[x, y] = src[x, y]
    out[x, y] = f[x, y]
    out.prefetch(src, y, y, 2)
    f.compute_at(out, x).prefetch(src, y, y, 1)
    return out


def expected():
    return DATA
