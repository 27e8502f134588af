"""The second of two specializations is taken, with a vector schedule and a producer inside it."""

import halide as hl
import numpy as np

SIZE = [13, 3]


def build():
    x, y, part, out = hl.Var("x"), hl.Var("y"), hl.Func("part"), hl.Func("out")
    step = hl.Param(hl.Int(32), "step", 2)
    part[x, y] = x * x - y
    out[x, y] = hl.select(step > 1, part[x * step, y], -1)
    out.specialize(step == 1).unroll(x, 2)
    out.specialize(step == 2).vectorize(x, 4)
    out.specialize_fail("step must be 1 or 2")
    part.compute_at(out, y)
    return out


def expected():
    y, x = np.indices((3, 13), np.int32)
    return 4 * x * x - y
