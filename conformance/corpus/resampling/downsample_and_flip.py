"""Strided and reversed vector loads reach exactly the last element of their input."""

import halide as hl
import numpy as np

SIZE = [13, 3]
DATA = np.random.default_rng(3).integers(0, 256, (6, 38), np.uint8)


def build():
    src, x, y, out = hl.Buffer(DATA).copy(), hl.Var("x"), hl.Var("y"), hl.Func("out")
    out[x, y] = hl.u16(src[3 * x + 1, 2 * y + 1]) * 256 + src[37 - 2 * x, 2 * y]
    return out.vectorize(x, 8)


def expected():
    return DATA[1::2, 1::3].astype(np.uint16) * 256 + DATA[::2, ::-2][:, :13]
