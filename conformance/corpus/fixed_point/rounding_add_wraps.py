"""The sum in (a + 4) >> 3 wraps at the top of int16. Halide's vector code rounds as if it could not."""

import halide as hl
import numpy as np

SIZE = [8]
VALUES = np.array([32767, 32766, 32764, 32763, -32768, -1, 0, 1000], np.int16)


def build():
    src, x, out = hl.Buffer(VALUES).copy(), hl.Var("x"), hl.Func("out")
    out[x] = (src[x] + 4) >> 3
    return out.vectorize(x, 8)


def expected():
    return (VALUES + 4) >> 3
