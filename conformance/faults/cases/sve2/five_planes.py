"""Five planes are interleaved."""

import halide as hl
import numpy as np

SIZE = [40]


def build():
    x, c, pixel = hl.vars("x c pixel")
    out = hl.Func("out")
    out[x] = hl.i16(x)
    out.align_bounds(x, 5).split(x, pixel, c, 5, hl.TailStrategy.RoundUp).unroll(c)
    out.vectorize(pixel, 8)
    return out


def expected():
    return np.arange(40, dtype=np.int16)
