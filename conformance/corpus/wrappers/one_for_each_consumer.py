"""Two consumers read one Func: the first through a wrapper, and the second through a clone."""

import halide as hl
import numpy as np

SIZE = [11, 5]


def build():
    x, y = hl.Var("x"), hl.Var("y")
    base, first, second, out = (hl.Func(n) for n in ("base", "first", "second", "out"))
    base[x, y] = x * x + 50 * y
    first[x, y] = base[x + 1, y] * 3
    second[x, y] = base[y, x - 2]
    out[x, y] = first[x, y] - second[x, y]
    for each in (base, first, second):
        each.compute_root()
    base.clone_in(second).compute_at(second, x)
    base.in_(first).compute_at(first, y).vectorize(x, 4)
    return out


def expected():
    y, x = np.indices((5, 11), np.int32)
    return ((x + 1) ** 2 + 50 * y) * 3 - (y * y + 50 * (x - 2))
