"""Every second byte of an image, in 64 lanes. The last lane reads the last byte."""

import halide as hl
import numpy as np

SIZE = [64]


def _data():
    return np.random.default_rng(0).integers(0, 256, 128, dtype=np.uint8)


def build():
    x = hl.Var("x")
    out = hl.Func("out")
    src = hl.ImageParam(hl.UInt(8), 1, "src")
    src.set(hl.Buffer(_data()).copy())
    out[x] = src[2 * x + 1]
    out.vectorize(x, 64)
    return out


def expected():
    return _data()[1::2]
