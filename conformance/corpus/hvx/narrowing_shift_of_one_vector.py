"""A shift and a saturating cast to bytes, of 16-bit values that fill only one HVX vector."""

import halide as hl
import numpy as np

SIZE = [64]


def _data():
    return np.arange(0, 1280, 20, dtype=np.int16)


def build():
    x = hl.Var("x")
    out = hl.Func("out")
    src = hl.ImageParam(hl.Int(16), 1, "src")
    src.set(hl.Buffer(_data()).copy())
    out[x] = hl.u8_sat(src[x] >> 2)
    out.vectorize(x, 64)
    return out


def expected():
    return np.minimum(_data() >> 2, 255).astype(np.uint8)
