"""The update of a ring-buffered Func stores to the current buffer of the ring, but Halide has it read the first."""

import halide as hl
import numpy as np

SIZE = [4]


def build():
    x, part, out = hl.Var("x"), hl.Func("part"), hl.Func("out")
    part[x] = x * x
    part[x] += 100
    out[x] = part[x] * 2
    part.compute_at(out, x).hoist_storage_root().ring_buffer(2)
    return out


def expected():
    return (np.arange(4, dtype=np.int32) ** 2 + 100) * 2
