"""A guarded tail that is two HVX vectors wide, with one lane in use."""

import halide as hl
import numpy as np

SIZE = [257]


def _data():
    return np.random.default_rng(0).integers(0, 256, 258, dtype=np.uint8)


def build():
    x = hl.Var("x")
    out = hl.Func("out")
    src = hl.ImageParam(hl.UInt(8), 1, "src")
    src.set(hl.Buffer(_data()).copy())
    out[x] = src[x + 1]
    out.vectorize(x, 256, hl.TailStrategy.GuardWithIf)
    return out


def expected():
    return _data()[1:]
