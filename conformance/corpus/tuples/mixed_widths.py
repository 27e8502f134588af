"""A Tuple of a bool, an int64 and a float32 is stored per tile, with each element in its own allocation."""

import halide as hl
import numpy as np

SIZE = [13, 5]


def build():
    x, y, xi, yi = (hl.Var(n) for n in ("x", "y", "xi", "yi"))
    mixed, out = hl.Func("mixed"), hl.Func("out")
    mixed[x, y] = ((x + y) % 3 == 0, hl.i64(x - y) << 40, hl.f32(x * y) / 4)
    out[x, y] = hl.select(mixed[x + 1, y][0], mixed[x, y - 1][1], hl.i64(mixed[x - 1, y][2]))
    out.tile(x, y, xi, yi, 4, 2)
    mixed.compute_at(out, x).vectorize(x, 2)
    return out


def expected():
    y, x = np.indices((5, 13), np.int64)
    return np.where((x + 1 + y) % 3 == 0, (x - y + 1) << 40, ((x - 1) * y / 4).astype(np.int64))
