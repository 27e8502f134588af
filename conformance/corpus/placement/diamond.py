"""One producer at the tile serves two consumers, which are computed at different loops inside it."""

import halide as hl
import numpy as np

SIZE = [13, 7]


def build():
    x, y, xi, yi = (hl.Var(n) for n in ("x", "y", "xi", "yi"))
    base, across, down, out = (hl.Func(n) for n in ("base", "across", "down", "out"))
    base[x, y] = x * x * y + y * y
    across[x, y] = base[x + 2, y] - base[x - 1, y]
    down[x, y] = base[x, y + 1] + base[x, y - 3]
    out[x, y] = across[x, y - 1] * 7 + down[x + 1, y]
    out.tile(x, y, xi, yi, 5, 3)
    base.compute_at(out, x)
    across.compute_at(out, yi)
    down.compute_at(out, xi)
    return out


def expected():
    def base(x, y):
        return x * x * y + y * y

    y, x = np.indices((7, 13), np.int32)
    return (base(x + 2, y - 1) - base(x - 1, y - 1)) * 7 + base(x + 1, y + 1) + base(x + 1, y - 3)
