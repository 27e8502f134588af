"""A solution to columns.py, with its budget and hint."""

import halide as hl

SIZE = [1024]
BUDGET = {"ms": 0.03}
HINT = "An update has a schedule of its own, from update(). Put x inside r.x, and then vectorise it."

x, y = hl.vars("x y")


def build():
    src = hl.ImageParam(hl.UInt(8), 2, "src")
    r = hl.RDom([(0, 256)], "r")
    total = hl.Func("total")
    total[x] = hl.u16(0)
    total[x] += hl.u16(src[x, r.x])

    total.update().reorder(x, r.x).vectorize(x, 16)
    return total
