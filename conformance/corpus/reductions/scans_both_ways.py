"""A running sum along each row, then a running maximum up each column."""

import halide as hl
import numpy as np

SIZE = [13, 7]
DATA = np.random.default_rng(5).integers(-32768, 32768, (7, 13), np.int16)


def build():
    src, x, y, out = hl.Buffer(DATA).copy(), hl.Var("x"), hl.Var("y"), hl.Func("out")
    across, up = hl.RDom([(1, 12)]), hl.RDom([(0, 6)])
    out[x, y] = src[x, y]
    out[across.x, y] += out[across.x - 1, y]
    out[x, 5 - up.x] = hl.max(out[x, 5 - up.x], out[x, 6 - up.x])
    out.update(1).vectorize(x, 4, hl.TailStrategy.GuardWithIf)
    return out


def expected():
    return np.maximum.accumulate(DATA.cumsum(1, np.int16)[::-1])[::-1]
