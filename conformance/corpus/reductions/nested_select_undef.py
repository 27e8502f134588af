"""An update with undef() inside a nested select should skip only those points; it once skipped points of the other
branch too.
"""

import halide as hl
import numpy as np

SIZE = [48]


def _data():
    return np.random.default_rng(24).integers(0, 100, 48).astype(np.int32)


def build():
    src = hl.Buffer(_data()).copy()
    x = hl.Var("x")
    out = hl.Func("out")
    out[x] = -7
    out[x] = hl.select(x % 3 == 0, src[x] + 1000, hl.select(src[x] < 40, src[x], hl.undef(hl.Int(32))))
    return out


def expected():
    d = _data()
    return np.where(np.arange(48) % 3 == 0, d + 1000, np.where(d < 40, d, -7)).astype(np.int32)
