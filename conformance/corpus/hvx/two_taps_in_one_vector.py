"""A weighted sum of two bytes in 64 lanes, whose 16-bit result fills only one HVX vector."""

import halide as hl
import numpy as np

SIZE = [64]


def _data():
    return np.random.default_rng(0).integers(0, 256, 192, dtype=np.uint8)


def build():
    x = hl.Var("x")
    out = hl.Func("out")
    src = hl.ImageParam(hl.UInt(8), 1, "src")
    src.set(hl.Buffer(_data()).copy())
    out[x] = hl.i16(src[x]) + hl.i16(src[x + 128]) * 3
    out.vectorize(x, 64)
    return out


def expected():
    wide = _data().astype(np.int16)
    return wide[:64] + wide[128:] * 3
