"""The error function of anything above 4 is 1 as a float32."""

import halide as hl
import numpy as np

SIZE = [4]
DATA = np.array([10, 1e6, 2e9, 1e30], np.float32)


def build():
    x = hl.Var("x")
    out = hl.Func("out")
    src = hl.ImageParam(hl.Float(32), 1, "src")
    src.set(hl.Buffer(DATA).copy())
    out[x] = hl.erf(src[x])
    return out


def expected():
    return np.ones(4, np.float32)
