"""Six bytes are converted to floats, and scaled."""

import halide as hl
import numpy as np

SIZE = [12]
DATA = np.arange(12, dtype=np.uint8)


def build():
    x = hl.Var("x")
    out = hl.Func("out")
    src = hl.ImageParam(hl.UInt(8), 1, "src")
    src.set(hl.Buffer(DATA).copy())
    out[x] = hl.f32(src[x]) * 7
    out.vectorize(x, 6)
    return out


def expected():
    return DATA.astype(np.float32) * 7
