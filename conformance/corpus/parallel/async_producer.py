"""An async producer hands rows to its consumer through a folded buffer."""

import halide as hl
import numpy as np

SIZE = [5, 19]


def build():
    x, y, rows, out = hl.Var("x"), hl.Var("y"), hl.Func("rows"), hl.Func("out")
    rows[x, y] = y * y * y + x
    out[x, y] = rows[x, y + 1] - 2 * rows[x, y - 1]
    rows.store_root().compute_at(out, y).fold_storage(y, 4).async_()
    return out


def expected():
    y, x = np.indices((19, 5), np.int32)
    return (y + 1) ** 3 - 2 * (y - 1) ** 3 - x
