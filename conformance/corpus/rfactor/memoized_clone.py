"""A memoized clone feeds the partial sums, and the merge has a tail. An assertion inside Halide fails."""

import halide as hl
import numpy as np

SIZE = [4]


def build():
    x, u, outer, inner = hl.Var("x"), hl.Var("u"), hl.RVar("outer"), hl.RVar("inner")
    r, f, out = hl.RDom([(-1, 2)], "r"), hl.Func("f"), hl.Func("out")
    f[x] = x
    out[x] = f[x]
    out[x] += f[r.x]
    f.clone_in(out.update().rfactor(r.x, u)).compute_root().memoize()
    out.update().split(r.x, outer, inner, 3)
    return out


def expected():
    return np.arange(4, dtype=np.int32) - 1
