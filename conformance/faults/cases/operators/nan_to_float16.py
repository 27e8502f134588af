"""A NaN is still a NaN as a float16."""

import halide as hl
import numpy as np

SIZE = [2]
DATA = np.array([1, np.nan], np.float32)


def build():
    x = hl.Var("x")
    out = hl.Func("out")
    src = hl.ImageParam(hl.Float(32), 1, "src")
    src.set(hl.Buffer(DATA).copy())
    out[x] = hl.cast(hl.Float(16), src[x])
    return out


def expected():
    return DATA.astype(np.float16)
