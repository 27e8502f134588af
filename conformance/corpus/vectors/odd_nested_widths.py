"""A vector of 3 lanes nested in one of 5, which no register fits, with a transposed load."""

import halide as hl
import numpy as np

SIZE = [11, 11]
DATA = np.random.default_rng(11).integers(0, 65536, (11, 11), np.uint16)


def build():
    src, x, y, xi, yi = hl.Buffer(DATA).copy(), *(hl.Var(n) for n in ("x", "y", "xi", "yi"))
    out = hl.Func("out")
    out[x, y] = src[x, y] * 3 - src[y, x]
    return out.tile(x, y, xi, yi, 3, 5).vectorize(xi).vectorize(yi)


def expected():
    return DATA * 3 - DATA.T
