"""A masked store of five float64 lanes, one more than an AVX register holds, aborts Halide inside LLVM."""

import halide as hl
import numpy as np

SIZE = [13]


def build():
    x, out = hl.Var("x"), hl.Func("out")
    out[x] = hl.f64(x)
    return out.vectorize(x, 5, hl.TailStrategy.Predicate)


def expected():
    return np.arange(13, dtype=np.float64)
