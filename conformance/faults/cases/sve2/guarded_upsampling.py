"""A gather in three lanes, under a guarded tail."""

import halide as hl
import numpy as np

SIZE = [2]
DATA = np.array([7], np.int16)


def build():
    x = hl.Var("x")
    out = hl.Func("out")
    src = hl.ImageParam(hl.Int(16), 1, "src")
    src.set(hl.Buffer(DATA).copy())
    out[x] = src[x / 3]
    out.vectorize(x, 3, hl.TailStrategy.GuardWithIf)
    return out


def expected():
    return DATA[[0, 0]]
