"""The minimum across a vector of half a register."""

import halide as hl
import numpy as np

SIZE = [4]
DATA = np.arange(16, dtype=np.int16)


def build():
    x = hl.Var("x")
    out = hl.Func("out")
    src = hl.ImageParam(hl.Int(16), 1, "src")
    src.set(hl.Buffer(DATA).copy())
    r = hl.RDom([(0, 4)])
    out[x] = hl.i16(100)
    out[x] = hl.min(out[x], src[4 * x + r])
    out.update().atomic().vectorize(r)
    return out


def expected():
    return DATA.reshape(4, 4).min(1)
