"""A guarded tail of four 16-bit lanes, with one in use. The other three must not be stored."""

import halide as hl
import numpy as np

SIZE = [5]


def _data():
    return np.random.default_rng(0).integers(0, 65536, 5, dtype=np.uint16)


def build():
    x = hl.Var("x")
    out = hl.Func("out")
    src = hl.ImageParam(hl.UInt(16), 1, "src")
    src.set(hl.Buffer(_data()).copy())
    out[x] = src[x]
    out.vectorize(x, 4, hl.TailStrategy.GuardWithIf)
    return out


def expected():
    return _data()
