"""Bits that lie outside a value are zeros."""

import halide as hl
import numpy as np

SIZE = [4]
DATA = np.array([11, 22, 33, 44], np.uint8)


def build():
    x = hl.Var("x")
    out = hl.Func("out")
    src = hl.ImageParam(hl.UInt(8), 1, "src")
    src.set(hl.Buffer(DATA).copy())
    out[x] = hl.extract_bits(hl.UInt(8), src[x], hl.u8(x * 32))
    return out


def expected():
    return np.array([DATA[0], 0, 0, 0], np.uint8)
