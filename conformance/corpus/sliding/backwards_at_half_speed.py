"""A window moves toward lower coordinates, and only on every other step."""

import halide as hl
import numpy as np

SIZE = [23]
DATA = np.random.default_rng(19).integers(0, 256, 14, np.uint8)


def build():
    src, x, part, out = hl.Buffer(DATA).copy(), hl.Var("x"), hl.Func("part"), hl.Func("out")
    part[x] = src[x] * 3
    out[x] = part[13 - x / 2] - part[11 - x / 2]
    part.store_root().compute_at(out, x)
    return out


def expected():
    half = np.arange(23) // 2
    return (DATA[13 - half] - DATA[11 - half]) * 3
