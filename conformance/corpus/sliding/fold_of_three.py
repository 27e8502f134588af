"""A window of three rows slides in storage that is folded to exactly three, starting at a negative row."""

import halide as hl
import numpy as np

SIZE = [5, 17]
MINS = [0, -7]


def build():
    x, y, rows, out = hl.Var("x"), hl.Var("y"), hl.Func("rows"), hl.Func("out")
    rows[x, y] = y * y * y + x
    out[x, y] = rows[x, y - 1] + 3 * rows[x, y] - 7 * rows[x, y + 1]
    rows.store_root().compute_at(out, y).fold_storage(y, 3)
    return out


def expected():
    rows = np.arange(-8, 11, dtype=np.int32)[:, None] ** 3 + np.arange(5, dtype=np.int32)
    return rows[:-2] + 3 * rows[1:-1] - 7 * rows[2:]
