"""Saturating and halving sums of int8 never overflow on the way."""

import halide as hl
import numpy as np

SIZE = [17, 17]
VALUES = np.array([-128, -127, -126, -65, -64, -3, -2, -1, 0, 1, 2, 3, 63, 64, 125, 126, 127], np.int8)


def build():
    src, x, y, out = hl.Buffer(VALUES).copy(), hl.Var("x"), hl.Var("y"), hl.Func("out")
    a, b = src[x], src[y]
    out[x, y] = (hl.saturating_add(a, b), hl.saturating_sub(a, b), hl.halving_sub(a, b), hl.rounding_halving_add(a, b))
    return out.vectorize(x, 16)


def expected():
    a, b = np.meshgrid(VALUES.astype(np.int64), VALUES.astype(np.int64))
    exact = (a + b).clip(-128, 127), (a - b).clip(-128, 127), (a - b) // 2, (a + b + 1) // 2
    return tuple(each.astype(np.int8) for each in exact)
