"""A cast to float32 rounds to even above 2^24, a cast back truncates toward zero, and reinterpret keeps the bits."""

import halide as hl
import numpy as np

SIZE = [7]
VALUES = np.array([-(2**31), -(2**24) - 3, -7, 0, 7, 2**24 + 1, 2**31 - 1], np.int32)


def build():
    src, x, out = hl.Buffer(VALUES).copy(), hl.Var("x"), hl.Func("out")
    real = hl.f32(src[x])
    out[x] = (hl.i32(real * 0.25), hl.f32(hl.u32(src[x])), hl.reinterpret(hl.UInt(32), real))
    return out


def expected():
    real = VALUES.astype(np.float32)
    return np.trunc(real / 4).astype(np.int32), VALUES.view(np.uint32).astype(np.float32), real.view(np.uint32)
