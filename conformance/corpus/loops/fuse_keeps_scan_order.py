"""Fusing reduction variables in their own order, and moving the pure one inside, keeps an order-dependent hash."""

import halide as hl
import numpy as np

SIZE = [5]


def build():
    x, both, r, digest = hl.Var("x"), hl.RVar("both"), hl.RDom([(-1, 3), (2, 5)]), hl.Func("digest")
    digest[x] = hl.u32(x)
    digest[x] = digest[x] * 31 + hl.u32(r.x + 7 * r.y)
    digest.update().fuse(r.x, r.y, both).reorder(x, both)
    return digest


def expected():
    digest = np.arange(5, dtype=np.uint32)
    for j in range(2, 7):
        for i in range(-1, 2):
            digest = digest * 31 + (i + 7 * j)
    return digest
