"""Two neighbouring taps in a guarded tail, whose one lane in use reads the last two bytes of the image."""

import halide as hl
import numpy as np

SIZE = [129]


def _data():
    return np.random.default_rng(0).integers(0, 256, 256, dtype=np.uint8)


def build():
    x = hl.Var("x")
    out = hl.Func("out")
    src = hl.ImageParam(hl.UInt(8), 1, "src")
    src.set(hl.Buffer(_data()).copy())
    out[x] = src[x + 126] + src[x + 127]
    out.vectorize(x, 128, hl.TailStrategy.GuardWithIf)
    return out


def expected():
    return _data()[126:-1] + _data()[127:]
