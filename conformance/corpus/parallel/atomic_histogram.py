"""Parallel rows add to the same bins, and atomic loses none of them."""

import halide as hl
import numpy as np

SIZE = [7]
DATA = np.random.default_rng(16).integers(0, 256, (19, 23), np.uint8)


def build():
    src, x, r, counts = hl.Buffer(DATA).copy(), hl.Var("x"), hl.RDom([(0, 23), (0, 19)]), hl.Func("counts")
    counts[x] = 0
    counts[hl.i32(src[r.x, r.y] % 7)] += 1
    counts.update().atomic().parallel(r.y)
    return counts


def expected():
    return np.bincount(DATA.ravel() % 7).astype(np.int32)
