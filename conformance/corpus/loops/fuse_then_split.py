"""A fused loop is split by a factor that divides neither extent, over a region that starts below zero."""

import halide as hl
import numpy as np

SIZE = [7, 5]
MINS = [-3, -9]


def build():
    x, y, both, inner = (hl.Var(n) for n in ("x", "y", "both", "inner"))
    part, out = hl.Func("part"), hl.Func("out")
    part[x, y] = x * 100 + y
    out[x, y] = part[x, y] * part[x + 1, y - 1]
    out.fuse(x, y, both).split(both, both, inner, 4, hl.TailStrategy.GuardWithIf)
    part.compute_at(out, both)
    return out


def expected():
    part = np.arange(-3, 4, dtype=np.int32) * 100 + np.arange(-9, -4, dtype=np.int32)[:, None]
    return part * (part + 99)
