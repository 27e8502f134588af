"""Each parallel strip has a scratch buffer of its own, and the last strip overlaps the one before."""

import halide as hl
import numpy as np

SIZE = [9, 23]
DATA = np.random.default_rng(15).integers(0, 65536, (25, 9), np.uint16)


def build():
    src, x, y, yi = hl.Buffer(DATA).copy(), hl.Var("x"), hl.Var("y"), hl.Var("yi")
    scaled, out = hl.Func("scaled"), hl.Func("out")
    scaled[x, y] = src[x, y] * 5
    out[x, y] = scaled[x, y] - scaled[x, y + 2]
    out.split(y, y, yi, 5).parallel(y)
    scaled.store_at(out, y).compute_at(out, yi)
    return out


def expected():
    return (DATA[:-2] - DATA[2:]) * 5
