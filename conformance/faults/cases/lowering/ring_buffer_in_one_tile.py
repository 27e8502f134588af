"""A ring buffer is indexed by a loop that is known to run once."""

import halide as hl
import numpy as np

SIZE = [8]


def build():
    x, xo, xi = hl.vars("x xo xi")
    f, out = map(hl.Func, ["f", "out"])
    f[x] = x
    out[x] = f[x]
    out.bound(x, 0, 8).split(x, xo, xi, 8)
    f.compute_at(out, xo).hoist_storage_root().ring_buffer(2)
    return out


def expected():
    return np.arange(8, dtype=np.int32)
