"""Two planes of 64-bit values are interleaved."""

import halide as hl
import numpy as np

SIZE = [8]
DATA = np.arange(8, dtype=np.int64)


def build():
    x, c, pixel = hl.vars("x c pixel")
    out = hl.Func("out")
    src = hl.ImageParam(hl.Int(64), 1, "src")
    src.set(hl.Buffer(DATA).copy())
    out[x] = src[x / 2 + x % 2 * 4]
    out.align_bounds(x, 2).split(x, pixel, c, 2, hl.TailStrategy.RoundUp).unroll(c)
    out.vectorize(pixel, 2)
    return out


def expected():
    return DATA.reshape(2, -1).T.ravel()
