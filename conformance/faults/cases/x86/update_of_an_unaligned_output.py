"""A guarded vector update loads from an output that is aligned only to its elements."""

import halide as hl
import numpy as np

SIZE = [9]


def build():
    x = hl.Var("x")
    out = hl.Func("out")
    r = hl.RDom([(0, 7)])
    out[x] = hl.u32(1)
    out[x] += hl.u32(r * x)
    out.update().vectorize(x, 8, hl.TailStrategy.GuardWithIf)
    return out


def expected():
    return np.arange(9, dtype=np.uint32) * 21 + 1
