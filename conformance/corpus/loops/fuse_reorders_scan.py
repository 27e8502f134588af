"""Fusing two reduction variables with the outer one as the fast part reorders an order-dependent hash, and Halide
accepts the schedule.
"""

import halide as hl
import numpy as np

SIZE = [24]
ILLEGAL = True


def _data():
    return np.random.default_rng(3).integers(0, 256, (5, 26)).astype(np.uint32)


def _digest():
    src = hl.Buffer(_data()).copy()
    x = hl.Var("x")
    k = hl.RDom([(0, 3), (0, 5)])
    digest = hl.Func("digest")
    digest[x] = hl.u32(11)
    digest[x] = digest[x] * 31 + src[x + k.x, k.y]
    return digest, k


def algorithm():
    return _digest()[0]


def build():
    digest, k = _digest()
    digest.update().fuse(k.y, k.x, hl.RVar("both"))
    return digest


def expected():
    d, h = _data(), np.full(SIZE[0], 11, np.uint32)
    for j in range(5):
        for i in range(3):
            h = h * np.uint32(31) + d[j, i : i + SIZE[0]]
    return h
