"""Two Funcs share a loop over rows, though each is needed over a different region."""

import halide as hl
import numpy as np

SIZE = [9, 7]


def build():
    x, y, first, second, out = hl.Var("x"), hl.Var("y"), hl.Func("first"), hl.Func("second"), hl.Func("out")
    first[x, y] = x * x + y
    second[x, y] = x - y * y
    out[x, y] = first[x - 2, y + 3] * second[x + 1, y - 4]
    first.compute_root()
    second.compute_root().compute_with(first, y)
    return out


def expected():
    y, x = np.indices((7, 9), np.int32)
    return ((x - 2) ** 2 + y + 3) * (x + 1 - (y - 4) ** 2)
