"""The input and the output start at different coordinates, far from zero."""

import halide as hl
import numpy as np

SIZE = [7, 3]
MINS = [-1000003, 70001]
DATA = np.random.default_rng(24).integers(-1000, 1000, (5, 11), np.int32)


def build():
    x, y, src, out = hl.Var("x"), hl.Var("y"), hl.ImageParam(hl.Int(32), 2, "src"), hl.Func("out")
    pixels = hl.Buffer(DATA).copy()
    pixels.set_min([-1000005, 70000])
    src.set(pixels)
    out[x, y] = src[x + 2, y - 1] + (x - src.dim(0).min()) * src.dim(1).extent()
    return out.vectorize(x, 4)


def expected():
    return DATA[:3, 4:] + np.arange(2, 9, dtype=np.int32) * 5
