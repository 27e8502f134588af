"""A sum of 37 terms is shared among 8 lanes, and the initial value is added only once."""

import halide as hl
import numpy as np

SIZE = []
DATA = np.random.default_rng(22).integers(0, 2**32, 37, np.uint32)


def build():
    src, lane, r, total = hl.Buffer(DATA).copy(), hl.Var("lane"), hl.RDom([(0, 37)]), hl.Func("total")
    outer, inner = hl.RVar("outer"), hl.RVar("inner")
    total[()] = hl.u32(1000)
    total[()] += src[r.x]
    partial = total.update().split(r.x, outer, inner, 8).rfactor(inner, lane)
    partial.compute_root().update().vectorize(lane)
    return total


def expected():
    return np.uint32((1000 + DATA.sum(dtype=np.uint64)) % 2**32)
