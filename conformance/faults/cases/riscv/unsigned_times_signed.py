"""Bytes above 127 are widened to a signed type, and tripled."""

import halide as hl
import numpy as np

SIZE = [8]
DATA = np.arange(124, 132, dtype=np.uint8)


def build():
    x = hl.Var("x")
    out = hl.Func("out")
    src = hl.ImageParam(hl.UInt(8), 1, "src")
    src.set(hl.Buffer(DATA).copy())
    out[x] = hl.i16(src[x]) * 3
    out.vectorize(x, 8)
    return out


def expected():
    return DATA.astype(np.int16) * 3
