"""A fused tail shifts back into part of a kept row. Halide then updates all of that row again."""

import halide as hl
import numpy as np

SIZE = [9, 2]


def build():
    x, y, xy, outer, inner = map(hl.Var, ["x", "y", "xy", "outer", "inner"])
    f, out = hl.Func("f"), hl.Func("out")
    f[x, y] = x
    f[x, y] += x
    out[x, y] = f[x, y - 1] + f[x, y]
    f.store_root().compute_at(out, y).fuse(x, y, xy).split(xy, outer, inner, 16, hl.TailStrategy.ShiftInwards)
    f.update().unscheduled()
    return out


def expected():
    return np.tile(4 * np.arange(9, dtype=np.int32), (2, 1))
