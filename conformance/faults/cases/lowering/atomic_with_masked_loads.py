"""An atomic update runs in parallel, under a PredicateLoads tail."""

import halide as hl
import numpy as np

SIZE = [8]


def build():
    x, xo, xi = hl.vars("x xo xi")
    out = hl.Func("out")
    r = hl.RDom([(0, 3)])
    out[x] = 0
    out[x] += r
    out.update().split(x, xo, xi, 2, hl.TailStrategy.PredicateLoads).atomic().parallel(r)
    return out


def expected():
    return np.full(8, 3, np.int32)
