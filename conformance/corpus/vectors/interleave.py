"""A mux on x % 3 interleaves three planes into one row."""

import halide as hl
import numpy as np

SIZE = [51]
DATA = np.random.default_rng(12).integers(0, 256, (3, 17), np.uint8)


def build():
    src, x, xi, out = hl.Buffer(DATA).copy(), hl.Var("x"), hl.Var("xi"), hl.Func("out")
    out[x] = hl.mux(x % 3, [src[x / 3, 0], src[x / 3, 1], src[x / 3, 2]])
    return out.bound(x, 0, 51).split(x, x, xi, 3).unroll(xi).vectorize(x, 8)


def expected():
    return DATA.T.ravel()
