"""Five lanes are summed in pairs."""

import halide as hl
import numpy as np

SIZE = [3]


def build():
    x = hl.Var("x")
    out = hl.Func("out")
    r = hl.RDom([(0, 5)])
    out[x] = hl.u16(x)
    out[r / 2] += hl.u16(r)
    out.update().atomic().vectorize(r)
    return out


def expected():
    return np.array([0 + 1, 1 + 2 + 3, 2 + 4], np.uint16)
