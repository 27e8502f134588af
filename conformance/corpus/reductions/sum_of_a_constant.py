"""A sum over five points of a term that does not mention them. Halide adds the term once, which its header allows."""

import halide as hl
import numpy as np

SIZE = [4]


def build():
    x, r, out = hl.Var("x"), hl.RDom([(0, 5)]), hl.Func("out")
    out[x] = hl.sum(r, x + 1)
    return out


def expected():
    return 5 * np.arange(1, 5, dtype=np.int32)
