"""An update at f[r] with no pure definition runs over the whole output instead of over the reduction domain."""

import halide as hl
import numpy as np

SIZE = [20]


def build():
    k = hl.RDom([(6, 7)])
    marks = hl.Func("marks")
    marks[k.x] += k.x * k.x + 1
    return marks


def expected():
    out = np.zeros(SIZE[0], np.int32)
    for k in range(6, 13):
        out[k] += k * k + 1
    return out
