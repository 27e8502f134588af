"""Infinities, NaN, negative zero and subnormals pass through a product and are told apart. It needs StrictFloat."""

import halide as hl
import numpy as np

SIZE = [7]
VALUES = np.array([-np.inf, -1.7e308, -0.0, 5e-324, 1, np.inf, np.nan])


def build():
    src, x, out = hl.Buffer(VALUES).copy(), hl.Var("x"), hl.Func("out")
    doubled = src[x] * 2
    out[x] = (doubled, hl.is_nan(doubled), hl.is_inf(doubled))
    return out


def expected():
    with np.errstate(over="ignore"):
        doubled = VALUES * 2
    return doubled, np.isnan(doubled), np.isinf(doubled)
