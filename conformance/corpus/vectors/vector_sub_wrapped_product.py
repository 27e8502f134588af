"""Subtracting a widened, wrapped uint8 product: the vectorized code negates inside uint8 and is off by 256."""

import halide as hl
import numpy as np

SIZE = [64]


def _data():
    return np.random.default_rng(5).integers(0, 256, (2, 64)).astype(np.uint8)


def build():
    src = hl.Buffer(_data()).copy()
    x = hl.Var("x")
    out = hl.Func("out")
    wrapped = hl.u8(hl.i8(src[x, 1] % 4) * hl.i8(-9))
    out[x] = hl.i16(src[x, 0]) - hl.i16(wrapped)
    out.vectorize(x, 16)
    return out


def expected():
    a, b = _data().astype(np.int64)
    return (a - (b % 4 * -9) % 256).astype(np.int16)
