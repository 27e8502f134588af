"""Four planes are interleaved in three lanes, and three of them are widened first."""

import halide as hl
import numpy as np

SIZE = [12]


def build():
    x, c, pixel = hl.vars("x c pixel")
    out = hl.Func("out")
    out[x] = hl.mux(x % 4, [hl.u32(x), hl.u32(hl.i16(x)), hl.u32(hl.i8(x)), hl.u32(hl.i8(x))])
    out.align_bounds(x, 4).split(x, pixel, c, 4, hl.TailStrategy.RoundUp).unroll(c)
    out.vectorize(pixel, 3)
    return out


def expected():
    return np.arange(12, dtype=np.uint32)
