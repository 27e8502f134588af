"""ShiftInwards overlaps its last tile, and starts before a producer's region that is narrower than a vector."""

import halide as hl
import numpy as np

SIZE = [13, 7]


def build():
    x, y, xi, yi = (hl.Var(n) for n in ("x", "y", "xi", "yi"))
    part, out = hl.Func("part"), hl.Func("out")
    part[x, y] = x * x - 31 * y
    out[x, y] = part[x, y] + 2 * part[x + 1, y]
    out.tile(x, y, xi, yi, 4, 3, hl.TailStrategy.ShiftInwards)
    part.compute_at(out, x).vectorize(x, 8, hl.TailStrategy.ShiftInwards)
    return out


def expected():
    y, x = np.indices((7, 13), np.int32)
    return x * x + 2 * (x + 1) ** 2 - 93 * y
