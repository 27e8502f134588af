"""No comparison with NaN holds, but Halide finds both <= and >= true, even with StrictFloat."""

import halide as hl
import numpy as np

SIZE = [4]
VALUES = np.array([np.nan, -1, 0, 1], np.float32)


def build():
    src, x, out = hl.Buffer(VALUES).copy(), hl.Var("x"), hl.Func("out")
    out[x] = (src[x] <= 0.0, src[x] >= 0.0)
    return out


def expected():
    return np.less_equal(VALUES, 0), np.greater_equal(VALUES, 0)
