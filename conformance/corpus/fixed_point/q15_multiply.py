"""A Q15 product rounds to nearest, and saturates at -1 times -1."""

import halide as hl
import numpy as np

SIZE = [9, 9]
VALUES = np.array([-32768, -32767, -16384, -1, 0, 1, 181, 16384, 32767], np.int16)


def build():
    src, x, y, out = hl.Buffer(VALUES).copy(), hl.Var("x"), hl.Var("y"), hl.Func("out")
    out[x, y] = (hl.rounding_mul_shift_right(src[x], src[y], 15), hl.mul_shift_right(src[x], src[y], 16))
    return out.vectorize(x, 8)


def expected():
    product = np.outer(VALUES.astype(np.int64), VALUES)
    return np.minimum((product + 2**14) >> 15, 32767).astype(np.int16), (product >> 16).astype(np.int16)
