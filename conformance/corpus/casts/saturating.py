"""Saturating casts clamp at each end of the narrower type, from integers and from floats."""

import halide as hl
import numpy as np

SIZE = [11]
VALUES = np.array([-(2**31), -32769, -32768, -129, -1, 0, 127, 255, 256, 65536, 2**31 - 1], np.int32)


def build():
    src, x, out = hl.Buffer(VALUES).copy(), hl.Var("x"), hl.Func("out")
    out[x] = (hl.u8_sat(src[x]), hl.i16_sat(src[x]), hl.i8_sat(hl.u32(src[x])), hl.u16_sat(hl.f32(src[x]) * 0.5))
    return out.vectorize(x, 8)


def expected():
    return (
        VALUES.clip(0, 255).astype(np.uint8),
        VALUES.clip(-32768, 32767).astype(np.int16),
        np.minimum(VALUES.view(np.uint32), 127).astype(np.int8),
        (VALUES / 2).clip(0, 65535).astype(np.uint16),
    )
