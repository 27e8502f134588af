"""An input with its channels innermost, and padding after each row, is read by planes."""

import halide as hl
import numpy as np

SIZE = [11, 3, 3]
DATA = np.random.default_rng(25).integers(0, 256, (3, 13, 3), np.uint8)


def build():
    x, y, c, src, out = hl.Var("x"), hl.Var("y"), hl.Var("c"), hl.ImageParam(hl.UInt(8), 3, "src"), hl.Func("out")
    src.dim(0).set_stride(3).dim(2).set_stride(1)
    src.set(hl.Buffer(DATA[:, :11].transpose(2, 0, 1)))
    out[x, y, c] = src[x, y, 2 - c]
    return out.vectorize(x, 8)


def expected():
    return DATA[:, :11, ::-1].transpose(2, 0, 1)
