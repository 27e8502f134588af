"""A float cast to int32 and then to int16 should wrap. Halide drops the first cast, and the vector code saturates."""

import halide as hl
import numpy as np

SIZE = [8]
VALUES = np.array([-3.5, 70000, -40000, 300, 32767, 32768, -32769, 0], np.float32)


def build():
    src, x, out = hl.Buffer(VALUES).copy(), hl.Var("x"), hl.Func("out")
    out[x] = hl.i16(hl.i32(src[x]))
    return out.vectorize(x, 4)


def expected():
    return VALUES.astype(np.int32).astype(np.int16)
