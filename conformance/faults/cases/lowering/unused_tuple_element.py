"""An inlined Tuple has an element that nothing reads, and only that element needs one of the producers."""

import halide as hl
import numpy as np

SIZE = [8]


def build():
    x = hl.Var("x")
    f, doubled, pair, out = map(hl.Func, ["f", "doubled", "pair", "out"])
    f[x] = x
    doubled[x] = f[x] * 2
    pair[x] = doubled[x], f[x]
    out[x] = pair[x][1]
    f.compute_root()
    doubled.compute_root()
    return out


def expected():
    return np.arange(8, dtype=np.int32)
