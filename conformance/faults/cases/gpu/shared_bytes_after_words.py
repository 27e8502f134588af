"""Three Funcs share one allocation, and the second is no whole number of words."""

import halide as hl
import numpy as np

SIZE = [5, 2]


def build():
    x, y = hl.vars("x y")
    row, point, wide, out = map(hl.Func, ["row", "point", "wide", "out"])
    row[x, y] = hl.u8(x)
    point[x, y] = row[x, y]
    wide[x, y] = hl.u32(point[x, y]) * 9
    out[x, y] = wide[x, y] + wide[x, y + 1]
    out.gpu_blocks(y)
    wide.compute_at(out, y)
    row.compute_at(wide, y)
    point.compute_at(wide, x)
    return out


def expected():
    return np.tile(np.arange(5, dtype=np.uint32) * 18, (2, 1))
