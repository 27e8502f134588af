"""A right shift keeps the sign, a negative count shifts the other way, and zero has 16 leading zeros."""

import halide as hl
import numpy as np

SIZE = [7, 31]
VALUES = np.array([-32768, -255, -1, 0, 1, 4660, 32767], np.int16)


def build():
    src, x, y, out = hl.Buffer(VALUES).copy(), hl.Var("x"), hl.Var("y"), hl.Func("out")
    shifted = hl.u16(src[x] << hl.i16(y - 15))
    out[x, y] = (shifted, hl.popcount(shifted), hl.count_leading_zeros(shifted))
    return out


def expected():
    shifted = ((VALUES.astype(np.int64) << np.arange(31)[:, None]) >> 15).astype(np.uint16)
    leading = 16 - sum(shifted >= 2**bit for bit in range(16))
    return shifted, np.bitwise_count(shifted).astype(np.uint16), leading.astype(np.uint16)
