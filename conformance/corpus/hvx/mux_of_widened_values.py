"""A byte that chooses between two 16-bit values, both widened from bytes."""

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
    out[x] = hl.mux(src[x] % 2, [hl.u16(src[x]), hl.u16(src[x]) * 3])
    out.vectorize(x, 128)
    return out


def expected():
    wide = _data().astype(np.uint16)
    return np.where(wide % 2 == 0, wide, wide * 3)
