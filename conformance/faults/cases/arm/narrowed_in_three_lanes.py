"""Three 64-bit lanes are narrowed to bytes."""

import halide as hl
import numpy as np

SIZE = [6]
DATA = np.arange(6, dtype=np.int64)


def build():
    x = hl.Var("x")
    out = hl.Func("out")
    src = hl.ImageParam(hl.Int(64), 1, "src")
    src.set(hl.Buffer(DATA).copy())
    out[x] = hl.u8(src[x])
    out.vectorize(x, 3)
    return out


def expected():
    return DATA.astype(np.uint8)
