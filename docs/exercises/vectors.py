"""Each instruction brightens one pixel. Use the whole vector."""

import halide as hl

SIZE = [512, 512]
x, y = hl.vars("x y")


def build():
    src = hl.ImageParam(hl.UInt(8), 2, "src")
    bright = hl.Func("bright")
    bright[x, y] = hl.u8(hl.min(hl.u16(src[x, y]) * 3 / 2, 255))

    # Your schedule.
    return bright
