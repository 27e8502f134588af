"""int8 and the unsigned types wrap, up to 64 bits."""

import halide as hl
import numpy as np

SIZE = [7]
VALUES = np.array([0, 1, 127, 128, 2**32 - 1, 2**63, 2**64 - 1], np.ulonglong)


def build():
    src, x, out = hl.Buffer(VALUES).copy(), hl.Var("x"), hl.Func("out")
    out[x] = (src[x] * src[x] - 3, hl.u32(src[x]) + 2, -hl.i8(src[x]) - 1)
    return out


def expected():
    return VALUES * VALUES - 3, VALUES.astype(np.uint32) + 2, -VALUES.astype(np.int8) - 1
