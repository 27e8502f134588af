"""A reduction is computed inside the tiles of its own wrapper."""

import halide as hl
import numpy as np

SIZE = [13]
DATA = np.random.default_rng(21).integers(0, 256, 17, np.uint8)


def build():
    src, x, xi, r = hl.Buffer(DATA).copy(), hl.Var("x"), hl.Var("xi"), hl.RDom([(0, 5)])
    total, out = hl.Func("total"), hl.Func("out")
    total[x] = 0
    total[x] += src[x + r.x]
    out[x] = total[x] / 5
    wrapper = total.in_().compute_root().split(x, x, xi, 4)
    total.compute_at(wrapper, x).update().vectorize(x)
    return out


def expected():
    return (np.convolve(DATA, np.ones(5, np.int64), "valid") // 5).astype(np.int32)
