"""A 16-bit sum of bytes that is widened again and shifted."""

import halide as hl
import numpy as np

SIZE = [128]


def _data():
    return np.random.default_rng(0).integers(0, 256, 129, dtype=np.uint8)


def build():
    x = hl.Var("x")
    out = hl.Func("out")
    src = hl.ImageParam(hl.UInt(8), 1, "src")
    src.set(hl.Buffer(_data()).copy())
    out[x] = hl.i32(hl.u16(src[x]) + hl.u16(src[x + 1])) >> 2
    out.vectorize(x, 128)
    return out


def expected():
    wide = _data().astype(np.int32)
    return (wide[:-1] + wide[1:]) >> 2
