"""A widening product in six lanes."""

import halide as hl
import numpy as np

SIZE = [12]
DATA = np.arange(12, dtype=np.uint16)


def build():
    x = hl.Var("x")
    out = hl.Func("out")
    src = hl.ImageParam(hl.UInt(16), 1, "src")
    src.set(hl.Buffer(DATA).copy())
    out[x] = hl.widening_mul(src[x], src[x])
    out.vectorize(x, 6)
    return out


def expected():
    return DATA.astype(np.uint32) ** 2
