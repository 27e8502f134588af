"""A kernel takes a byte out of a word."""

import halide as hl
import numpy as np

SIZE = [16]
DATA = np.arange(16, dtype=np.uint32) * 256


def build():
    x, xi = hl.vars("x xi")
    out = hl.Func("out")
    src = hl.ImageParam(hl.UInt(32), 1, "src")
    src.set(hl.Buffer(DATA).copy())
    out[x] = hl.extract_bits(hl.UInt(8), src[x], 8)
    out.gpu_tile(x, xi, 4)
    return out


def expected():
    return np.arange(16, dtype=np.uint8)
