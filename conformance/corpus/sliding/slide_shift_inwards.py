"""A sliding producer vectorized with ShiftInwards recomputes kept values from a source stage that was not computed
that far back.
"""

import halide as hl
import numpy as np

SIZE = [60]


def _data():
    return np.random.default_rng(2).integers(1, 1000, 100).astype(np.int32)


def build():
    src = hl.Buffer(_data()).copy()
    x = hl.Var("x")
    base, scaled, out = hl.Func("base"), hl.Func("scaled"), hl.Func("out")
    base[x] = src[x] + 7
    scaled[x] = base[x] * 3
    out[x] = scaled[x + 16] - scaled[x + 18]
    base.compute_at(out, x)
    scaled.store_root().compute_at(out, x).vectorize(x, 4, hl.TailStrategy.ShiftInwards)
    return out


def expected():
    s = (_data() + 7) * 3
    return s[16:76] - s[18:78]
