"""Division leaves a remainder that is never negative, and a zero divisor gives 0 for both / and %."""

import halide as hl
import numpy as np

SIZE = [9, 9]
VALUES = np.array([-32768, -32767, -7, -2, 0, 1, 3, 255, 32767], np.int16)


def build():
    src, x, y, out = hl.Buffer(VALUES).copy(), hl.Var("x"), hl.Var("y"), hl.Func("out")
    out[x, y] = (src[x] / src[y], src[x] % src[y])
    return out


def expected():
    a, b = np.meshgrid(VALUES.astype(np.int64), VALUES.astype(np.int64))
    divisor = np.where(b == 0, 1, b)
    remainder = a % np.abs(divisor)
    return np.where(b == 0, 0, (a - remainder) // divisor).astype(np.int16), remainder.astype(np.int16)
