"""GuardWithIf reads nothing past the end of an input, with a pure variable or with a reduction variable."""

import halide as hl
import numpy as np

SIZE = [13]
DATA = np.random.default_rng(7).integers(0, 2**32, (7, 13), np.uint32)


def build():
    src, x, r, out = hl.Buffer(DATA).copy(), hl.Var("x"), hl.RDom([(0, 7)]), hl.Func("out")
    out[x] = hl.u32(1)
    out[x] += src[x, r.x]
    out.update().vectorize(x, 8, hl.TailStrategy.GuardWithIf).unroll(r.x, 3, hl.TailStrategy.GuardWithIf)
    return out


def expected():
    return 1 + DATA.sum(0, np.uint32)
