"""A product of bytes in 64 lanes, which is half an HVX vector."""

import halide as hl
import numpy as np

SIZE = [64]


def _data():
    return np.random.default_rng(0).integers(0, 256, 64, dtype=np.uint8)


def build():
    x = hl.Var("x")
    out = hl.Func("out")
    src = hl.ImageParam(hl.UInt(8), 1, "src")
    src.set(hl.Buffer(_data()).copy())
    out[x] = src[x] * 3
    out.vectorize(x, 64)
    return out


def expected():
    return _data() * np.uint8(3)
