"""Every operation rounds to float32 in the order written: nothing is fused or regrouped. It needs StrictFloat."""

import halide as hl
import numpy as np

SIZE = [37]
DATA = np.random.default_rng(1).uniform(0.01, 100, (3, 37)).astype(np.float32)


def build():
    src, x, out = hl.Buffer(DATA).copy(), hl.Var("x"), hl.Func("out")
    a, b, c = src[x, 0], src[x, 1], src[x, 2]
    out[x] = (a * b - c, (a + 4096.0) - 4096.0, hl.sqrt(a) / b)
    return out.vectorize(x, 8)


def expected():
    a, b, c = DATA
    return a * b - c, (a + np.float32(4096)) - np.float32(4096), np.sqrt(a) / b
