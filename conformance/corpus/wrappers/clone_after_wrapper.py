"""clone_in of a Func that already has a wrapper: Halide raises an error that holds only the wrapper's name."""

import halide as hl
import numpy as np

SIZE = [5]


def build():
    x = hl.Var("x")
    base, first, out = hl.Func("base"), hl.Func("first"), hl.Func("out")
    base[x] = x * x
    first[x] = base[x + 1]
    second = hl.Func("second")
    second[x] = base[x - 1]
    out[x] = first[x] - second[x]
    base.in_(first).compute_root()
    base.clone_in(second).compute_root()
    return out


def expected():
    return 4 * np.arange(5, dtype=np.int32)
