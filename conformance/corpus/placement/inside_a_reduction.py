"""A producer is computed at a reduction variable of its consumer's update."""

import halide as hl
import numpy as np

SIZE = [7, 5]
LEFT = np.random.default_rng(17).integers(-128, 128, (5, 11), np.int8)
RIGHT = np.random.default_rng(18).integers(-128, 128, (11, 7), np.int8)


def build():
    left, right = hl.Buffer(LEFT).copy(), hl.Buffer(RIGHT).copy()
    x, y, r, wide, out = hl.Var("x"), hl.Var("y"), hl.RDom([(0, 11)]), hl.Func("wide"), hl.Func("out")
    wide[x, y] = hl.i32(right[x, y])
    out[x, y] = 0
    out[x, y] += left[r.x, y] * wide[x, r.x]
    out.update().reorder(x, y, r.x)
    wide.compute_at(out, r.x)
    return out


def expected():
    return LEFT.astype(np.int32) @ RIGHT.astype(np.int32)
