"""The loops run down the columns. Make them follow memory."""

import halide as hl

SIZE = [512, 512]
x, y = hl.vars("x y")


def build():
    src = hl.ImageParam(hl.UInt(8), 2, "src")
    bright = hl.Func("bright")
    bright[x, y] = hl.u8(hl.min(hl.u16(src[x, y]) * 3 / 2, 255))

    # Your schedule.
    bright.reorder(y, x)
    return bright
