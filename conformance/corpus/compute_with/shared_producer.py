"""Two Funcs share split loops, and a producer of both is computed inside the shared one."""

import halide as hl
import numpy as np

SIZE = [5, 11]


def build():
    x, y, yo, yi = (hl.Var(n) for n in ("x", "y", "yo", "yi"))
    base, first, second, out = (hl.Func(n) for n in ("base", "first", "second", "out"))
    base[x, y] = x + y * y
    first[x, y] = base[x, y - 1] * 3
    second[x, y] = base[x + 1, y + 2] - 1
    out[x, y] = first[x, y] * second[x, y]
    first.compute_root().split(y, yo, yi, 4, hl.TailStrategy.GuardWithIf)
    second.compute_root().split(y, yo, yi, 4, hl.TailStrategy.GuardWithIf).compute_with(first, yo)
    base.compute_at(first, yo)
    return out


def expected():
    y, x = np.indices((11, 5), np.int32)
    return (x + (y - 1) ** 2) * 3 * (x + (y + 2) ** 2)
