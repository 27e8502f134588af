"""A copy of a 3x5 tile as one vector. The Buffer's stride is known, so its lanes are picked from one dense load."""

import halide as hl
import numpy as np

SIZE = [3, 5]


def _data():
    return np.arange(55, dtype=np.uint16).reshape(5, 11)


def build():
    x, y, xi, yi = (hl.Var(n) for n in ("x", "y", "xi", "yi"))
    src, out = hl.Buffer(_data()).copy(), hl.Func("out")
    out[x, y] = src[x, y]
    return out.tile(x, y, xi, yi, 3, 5).vectorize(xi).vectorize(yi)


def expected():
    return _data()[:, :3]
