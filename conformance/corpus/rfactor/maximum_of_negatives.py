"""The partial maxima of parallel rows start from the type's minimum, and not from zero."""

import halide as hl
import numpy as np

SIZE = [3]
DATA = np.random.default_rng(23).integers(-32768, -5, (3, 5, 7), np.int16)


def build():
    src, c, row, r = hl.Buffer(DATA).copy(), hl.Var("c"), hl.Var("row"), hl.RDom([(0, 7), (0, 5)])
    peak = hl.Func("peak")
    peak[c] = hl.i16(-32768)
    peak[c] = hl.max(peak[c], src[r.x, r.y, c])
    peak.update().rfactor(r.y, row).compute_root().update().parallel(row)
    return peak


def expected():
    return DATA.max((1, 2))
