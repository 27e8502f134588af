"""Predicate masks the loads and the stores of a vector that is wider than the whole output."""

import halide as hl
import numpy as np

SIZE = [5, 3]
DATA = np.random.default_rng(8).integers(0, 256, (3, 5), np.uint8)


def build():
    src, x, y, out = hl.Buffer(DATA).copy(), hl.Var("x"), hl.Var("y"), hl.Func("out")
    out[x, y] = ~src[x, y]
    return out.vectorize(x, 16, hl.TailStrategy.Predicate)


def expected():
    return 255 - DATA
