"""Each column is summed alone, a row apart in memory at every step. Sum them side by side."""

import halide as hl

SIZE = [1024]
x, y = hl.vars("x y")


def build():
    src = hl.ImageParam(hl.UInt(8), 2, "src")
    r = hl.RDom([(0, 256)], "r")
    total = hl.Func("total")
    total[x] = hl.u16(0)
    total[x] += hl.u16(src[x, r.x])

    # Your schedule.
    return total
