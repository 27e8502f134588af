"""Two planes of 16-bit values are interleaved, three lanes at a time."""

import halide as hl
import numpy as np

SIZE = [12]
DATA = np.arange(12, dtype=np.int16)


def build():
    x, c, pixel = hl.vars("x c pixel")
    out = hl.Func("out")
    src = hl.ImageParam(hl.Int(16), 1, "src")
    src.set(hl.Buffer(DATA).copy())
    out[x] = src[x / 2 + x % 2 * 6]
    out.align_bounds(x, 2).split(x, pixel, c, 2, hl.TailStrategy.RoundUp).unroll(c)
    out.vectorize(pixel, 3)
    return out


def expected():
    return DATA.reshape(2, -1).T.ravel()
