"""The exponential of anything above 89 is infinite as a float32."""

import halide as hl
import numpy as np

SIZE = [4]
DATA = np.array([100, 1e6, 2e9, 1e30], np.float32)


def build():
    x = hl.Var("x")
    out = hl.Func("out")
    src = hl.ImageParam(hl.Float(32), 1, "src")
    src.set(hl.Buffer(DATA).copy())
    out[x] = hl.exp(src[x])
    return out


def expected():
    return np.full(4, np.inf, np.float32)
