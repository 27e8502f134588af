"""Widening takes mixed signs, and a rounding shift does not overflow at the top of its type."""

import halide as hl
import numpy as np

SIZE = [19, 19]
VALUES = np.linspace(0, 255, 19).astype(np.uint8)


def build():
    src, x, y, out = hl.Buffer(VALUES).copy(), hl.Var("x"), hl.Var("y"), hl.Func("out")
    a, b = src[x], src[y]
    out[x, y] = (hl.widening_mul(a, hl.i8(b)), hl.widening_sub(a, b), hl.rounding_shift_right(a, hl.u8(3)))
    return out.vectorize(x, 16)


def expected():
    a, b = np.meshgrid(VALUES.astype(np.int16), VALUES.astype(np.int16))
    return a * b.astype(np.int8), a - b, ((a + 4) // 8).astype(np.uint8)
