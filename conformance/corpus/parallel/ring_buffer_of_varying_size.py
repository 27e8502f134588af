"""An async producer's region shrinks at each step. Halide spaces the ring's buffers by the current size, so they
overlap.
"""

import halide as hl
import numpy as np

SIZE = [4]


def build():
    x, part, out = hl.Var("x"), hl.Func("part"), hl.Func("out")
    part[x] = x * x + 1
    out[x] = part[x] + part[8 - x]
    part.compute_at(out, x).hoist_storage_root().ring_buffer(2).async_()
    return out


def expected():
    x = np.arange(4, dtype=np.int32)
    return x * x + (8 - x) ** 2 + 2
