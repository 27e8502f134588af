"""Two planes are interleaved, with a guarded tail."""

import halide as hl
import numpy as np

SIZE = [10]
DATA = np.arange(10, dtype=np.float32)


def build():
    x, c, pixel = hl.vars("x c pixel")
    out = hl.Func("out")
    src = hl.ImageParam(hl.Float(32), 1, "src")
    src.set(hl.Buffer(DATA).copy())
    out[x] = src[x / 2 + x % 2 * 5]
    out.align_bounds(x, 2).split(x, pixel, c, 2, hl.TailStrategy.RoundUp).unroll(c)
    out.vectorize(pixel, 4, hl.TailStrategy.GuardWithIf)
    return out


def expected():
    return DATA.reshape(2, -1).T.ravel()
