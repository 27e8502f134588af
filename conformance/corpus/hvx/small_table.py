"""A lookup in a Buffer of 8 bytes, which is compiled into the object."""

import halide as hl
import numpy as np

SIZE = [128]


def _data():
    return np.random.default_rng(0).integers(0, 256, 128, dtype=np.uint8)


def build():
    x = hl.Var("x")
    out = hl.Func("out")
    src = hl.ImageParam(hl.UInt(8), 1, "src")
    src.set(hl.Buffer(_data()).copy())
    table = hl.Buffer(np.arange(10, 18, dtype=np.uint8)).copy()
    out[x] = table[hl.i32(src[x] % 8)]
    out.vectorize(x, 128)
    return out


def expected():
    return _data() % 8 + 10
