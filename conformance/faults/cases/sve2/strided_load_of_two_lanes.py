"""Every third float is loaded, two at a time."""

import halide as hl
import numpy as np

SIZE = [8]
DATA = np.arange(24, dtype=np.float32)


def build():
    x = hl.Var("x")
    out = hl.Func("out")
    src = hl.ImageParam(hl.Float(32), 1, "src")
    src.set(hl.Buffer(DATA).copy())
    out[x] = src[3 * x]
    out.vectorize(x, 2)
    return out


def expected():
    return DATA[::3]
