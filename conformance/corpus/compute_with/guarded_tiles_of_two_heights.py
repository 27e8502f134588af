"""Two Funcs share GuardWithIf tiles down to the innermost loop, and Halide stops the taller one where the shorter one
ends.
"""

import halide as hl
import numpy as np

SIZE = [2, 8]


def build():
    x, y, xi, yi = (hl.Var(n) for n in ("x", "y", "xi", "yi"))
    short, tall, out = hl.Func("short"), hl.Func("tall"), hl.Func("out")
    short[x, y] = x + 100 * y
    tall[x, y] = x * y + 3
    out[x, y] = short[x, y / 4] + tall[x, y]
    for each in (short, tall):
        each.compute_root().tile(x, y, xi, yi, 2, 2, hl.TailStrategy.GuardWithIf)
    tall.compute_with(short, xi)
    return out


def expected():
    y, x = np.indices((8, 2), np.int32)
    return x + 100 * (y // 4) + x * y + 3
