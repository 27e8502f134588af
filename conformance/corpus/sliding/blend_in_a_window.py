"""A sliding update has a ShiftInwardsAndBlend tail, and Halide applies it again to the values that the window kept."""

import halide as hl
import numpy as np

SIZE = [6]


def build():
    x, xo, xi, part, out = hl.Var("x"), hl.Var("xo"), hl.Var("xi"), hl.Func("part"), hl.Func("out")
    part[x] = x * x
    part[x] += 100
    out[x] = part[x] + part[x + 1]
    part.store_root().compute_at(out, x)
    part.update().split(x, xo, xi, 2, hl.TailStrategy.ShiftInwardsAndBlend)
    return out


def expected():
    part = np.arange(7, dtype=np.int32) ** 2 + 100
    return part[:-1] + part[1:]
