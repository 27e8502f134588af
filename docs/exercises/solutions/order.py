"""A solution to order.py, with its budget and hint."""

import halide as hl

SIZE = [512, 512]
BUDGET = {"ms": 0.4}
HINT = "The innermost loop is the first that reorder names. Neighbours in x are neighbours in memory."

x, y = hl.vars("x y")


def build():
    src = hl.ImageParam(hl.UInt(8), 2, "src")
    bright = hl.Func("bright")
    bright[x, y] = hl.u8(hl.min(hl.u16(src[x, y]) * 3 / 2, 255))

    bright.reorder(x, y)
    return bright
