"""The two blending tails apply an update once at each point, though their last vectors overlap or overhang."""

import halide as hl
import numpy as np

SIZE = [13]


def build():
    x, part, out = hl.Var("x"), hl.Func("part"), hl.Func("out")
    part[x] = x
    part[x] = part[x] * 3 + 1
    part[x] = part[x] * 5 - x
    out[x] = part[x]
    part.compute_root()
    part.update(0).vectorize(x, 8, hl.TailStrategy.ShiftInwardsAndBlend)
    part.update(1).vectorize(x, 4, hl.TailStrategy.RoundUpAndBlend)
    return out


def expected():
    return 14 * np.arange(13, dtype=np.int32) + 5
