"""A producer's storage is transposed, padded and hoisted, and its bounds are aligned. No value changes."""

import halide as hl
import numpy as np

SIZE = [11, 7]


def build():
    x, y, yi, part, out = hl.Var("x"), hl.Var("y"), hl.Var("yi"), hl.Func("part"), hl.Func("out")
    part[x, y] = x * 37 + y * y
    out[x, y] = part[x - 3, y] - 2 * part[x, y + 1]
    out.split(y, y, yi, 3)
    part.compute_at(out, y).hoist_storage_root().reorder_storage(y, x).align_storage(y, 8).align_bounds(x, 4)
    return out


def expected():
    y, x = np.indices((7, 11), np.int32)
    return (x - 3) * 37 + y * y - 2 * (x * 37 + (y + 1) ** 2)
