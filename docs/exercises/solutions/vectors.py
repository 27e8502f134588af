"""A solution to vectors.py, with its budget and hint."""

import halide as hl

SIZE = [512, 512]
BUDGET = {"ms": 0.04}
HINT = "A vector holds 32 bytes, and vectorize(x, N) splits x by N."

x, y = hl.vars("x y")


def build():
    src = hl.ImageParam(hl.UInt(8), 2, "src")
    bright = hl.Func("bright")
    bright[x, y] = hl.u8(hl.min(hl.u16(src[x, y]) * 3 / 2, 255))

    bright.vectorize(x, 32)
    return bright
