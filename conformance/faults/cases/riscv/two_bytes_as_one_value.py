"""Two bytes are joined, with no vectors in the schedule."""

import halide as hl
import numpy as np

SIZE = [4]
DATA = np.arange(8, dtype=np.uint8)


def build():
    x = hl.Var("x")
    out = hl.Func("out")
    src = hl.ImageParam(hl.UInt(8), 1, "src")
    src.set(hl.Buffer(DATA).copy())
    out[x] = hl.concat_bits([src[2 * x], src[2 * x + 1]])
    return out


def expected():
    return DATA[::2] + DATA[1::2].astype(np.uint16) * 256
