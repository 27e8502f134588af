"""Bytes that are widened into storage, and narrowed again by a vector that may not be aligned."""

import halide as hl
import numpy as np

SIZE = [128]


def _data():
    return np.random.default_rng(0).integers(0, 256, 128, dtype=np.uint8)


def build():
    x = hl.Var("x")
    wide, out = hl.Func("wide"), hl.Func("out")
    src = hl.ImageParam(hl.UInt(8), 1, "src")
    src.set(hl.Buffer(_data()).copy())
    wide[x] = hl.u16(src[x])
    out[x] = hl.u8(wide[x])
    out.vectorize(x, 128)
    wide.compute_root().vectorize(x, 128)
    return out


def expected():
    return _data()
