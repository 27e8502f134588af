"""Narrowing keeps the low bits, and widening extends by the sign of the source."""

import halide as hl
import numpy as np

SIZE = [9]
VALUES = np.array([-(2**31), -32769, -129, -1, 0, 128, 256, 65535, 2**31 - 1], np.int32)


def build():
    src, x, out = hl.Buffer(VALUES).copy(), hl.Var("x"), hl.Func("out")
    out[x] = (hl.u32(hl.i8(src[x])), hl.i64(hl.u16(src[x])), hl.i64(hl.u32(src[x])))
    return out.vectorize(x, 4)


def expected():
    wide = VALUES.astype(np.int64)
    return (((wide + 128) % 256 - 128) % 2**32).astype(np.uint32), wide % 2**16, wide % 2**32
