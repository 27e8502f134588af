"""RoundUp computes a producer and its update beyond the 13 points that are needed, and those 13 are right."""

import halide as hl
import numpy as np

SIZE = [13]


def build():
    x, part, out = hl.Var("x"), hl.Func("part"), hl.Func("out")
    part[x] = x * x
    part[x] += 3 * x + 1
    out[x] = part[x - 5]
    part.compute_root().vectorize(x, 8, hl.TailStrategy.RoundUp)
    part.update().unroll(x, 5, hl.TailStrategy.RoundUp)
    return out


def expected():
    x = np.arange(-5, 8, dtype=np.int32)
    return x * x + 3 * x + 1
