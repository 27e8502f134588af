"""Three lanes of 64-bit values are interleaved, which is a register and a half."""

import halide as hl
import numpy as np

SIZE = [18]
DATA = np.arange(18, dtype=np.int64)


def build():
    x, c, pixel = hl.vars("x c pixel")
    out = hl.Func("out")
    src = hl.ImageParam(hl.Int(64), 1, "src")
    src.set(hl.Buffer(DATA).copy())
    out[x] = src[x / 3 + x % 3 * 6]
    out.align_bounds(x, 3).split(x, pixel, c, 3, hl.TailStrategy.RoundUp).unroll(c)
    out.vectorize(pixel, 3)
    return out


def expected():
    return DATA.reshape(3, -1).T.ravel()
