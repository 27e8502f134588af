"""A histogram of the pixels inside a disc, with counts that wrap in uint8."""

import halide as hl
import numpy as np

SIZE = [3]
DATA = np.random.default_rng(4).integers(0, 256, (37, 41), np.uint8)


def build():
    src, x, counts = hl.Buffer(DATA).copy(), hl.Var("x"), hl.Func("counts")
    r = hl.RDom([(0, 41), (0, 37)])
    r.where((r.x - 20) * (r.x - 20) + (r.y - 18) * (r.y - 18) <= 324)
    counts[x] = hl.u8(0)
    counts[hl.i32(src[r.x, r.y] % 3)] += hl.u8(1)
    return counts


def expected():
    y, x = np.indices(DATA.shape)
    return np.bincount(DATA[(x - 20) ** 2 + (y - 18) ** 2 <= 324] % 3).astype(np.uint8)
