"""Both elements of an update read the old values, as in a Fibonacci step that wraps in uint16."""

import halide as hl
import numpy as np

SIZE = [11]


def build():
    x, r, pair = hl.Var("x"), hl.RDom([(0, 29)]), hl.Func("pair")
    pair[x] = (hl.u16(x), hl.u16(65535))
    pair[x] = (pair[x][1], pair[x][0] + pair[x][1] + hl.u16(r.x))
    return pair


def expected():
    a, b = np.arange(11, dtype=np.uint16), np.full(11, 65535, np.uint16)
    for step in range(29):
        a, b = b, a + b + step
    return a, b
