"""Three dimensions, with the parts of a nested split interleaved among the others and the channels unrolled."""

import halide as hl
import numpy as np

SIZE = [17, 5, 3]


def build():
    x, y, c, xo, xi, xii = (hl.Var(n) for n in ("x", "y", "c", "xo", "xi", "xii"))
    out = hl.Func("out")
    out[x, y, c] = x + 100 * y + 10000 * c
    out.bound(c, 0, 3).split(x, xo, xi, 7).split(xi, xi, xii, 3).reorder(c, xo, xii, y, xi).unroll(c)
    return out


def expected():
    c, y, x = np.indices((3, 5, 17), np.int32)
    return x + 100 * y + 10000 * c
