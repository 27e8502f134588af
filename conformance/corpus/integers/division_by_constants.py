"""Vector division by a constant becomes a multiply and a shift, which must be exact for every int8 and uint8."""

import halide as hl
import numpy as np

SIZE = [256]


def build():
    src, x, out = hl.Buffer(np.arange(256).astype(np.uint8)).copy(), hl.Var("x"), hl.Func("out")
    out[x] = (src[x] / 7, src[x] % 255, hl.i8(src[x]) / 3, hl.i8(src[x]) / -5)
    return out.vectorize(x, 32)


def expected():
    unsigned = np.arange(256).astype(np.uint8)
    signed = unsigned.view(np.int8)
    return unsigned // 7, unsigned % 255, signed // 3, -(signed // 5)
