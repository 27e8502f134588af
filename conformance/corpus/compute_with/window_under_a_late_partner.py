"""A table is filled in the first iteration of a shared loop, which its consumer sits out."""

import halide as hl
import numpy as np

SIZE = [3, 2]


def build():
    x, y = hl.Var("x"), hl.Var("y")
    early, table, late, out = map(hl.Func, ["early", "table", "late", "out"])
    early[x, y] = y
    table[x] = x + 10
    late[x, y] = table[x]
    out[x, y] = early[x, y - 1] + late[x, y]
    early.compute_root()
    late.compute_root().compute_with(early, y)
    table.store_root().compute_at(late, x)
    return out


def expected():
    return np.int32([[9, 10, 11], [10, 11, 12]])
