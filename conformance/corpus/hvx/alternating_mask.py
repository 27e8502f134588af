"""A vectorized update that is masked to the odd lanes."""

import halide as hl
import numpy as np

SIZE = [128]


def _data():
    return np.random.default_rng(0).integers(0, 256, 128, dtype=np.uint8)


def build():
    x = hl.Var("x")
    out = hl.Func("out")
    src = hl.ImageParam(hl.UInt(8), 1, "src")
    src.set(hl.Buffer(_data()).copy())
    r = hl.RDom([(0, 128)], "r")
    r.where(r.x % 2 == 1)
    out[x] = hl.u8(0)
    out[r.x] = src[r.x]
    out.update().vectorize(r.x)
    return out


def expected():
    return np.where(np.arange(128) % 2 == 1, _data(), np.uint8(0))
