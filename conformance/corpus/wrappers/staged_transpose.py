"""Each tile of an input is staged through a wrapper, and read back transposed."""

import halide as hl
import numpy as np

SIZE = [9, 14]
DATA = np.random.default_rng(20).integers(0, 65536, (9, 14), np.uint16)


def build():
    x, y, xi, yi = (hl.Var(n) for n in ("x", "y", "xi", "yi"))
    src, out = hl.ImageParam(hl.UInt(16), 2, "src"), hl.Func("out")
    src.set(hl.Buffer(DATA).copy())
    out[x, y] = src[y, x]
    out.tile(x, y, xi, yi, 4, 4).vectorize(xi).unroll(yi)
    src.in_().compute_at(out, x).vectorize(hl._0).unroll(hl._1)
    return out


def expected():
    return DATA.T
