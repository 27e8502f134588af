"""An input that is narrower than a vector falls through to the scalar loop, which stays inside it."""

import halide as hl
import numpy as np

SIZE = [7]
DATA = np.array([0, 1, 2, 127, 128, 254, 255], np.uint8)


def build():
    x, src, out = hl.Var("x"), hl.ImageParam(hl.UInt(8), 1, "src"), hl.Func("out")
    src.set(hl.Buffer(DATA).copy())
    out[x] = src[x] + 129
    out.specialize(src.width() >= 8).vectorize(x, 8)
    return out


def expected():
    return DATA + 129
