"""A widening dot product is reduced across the lanes of a vector, at the extremes of both types."""

import halide as hl
import numpy as np

SIZE = [5]
PIXELS = np.random.default_rng(13).choice(np.array([0, 1, 254, 255], np.uint8), (5, 32))
WEIGHTS = np.random.default_rng(14).choice(np.array([-128, -127, 127], np.int8), 32)


def build():
    pixels, weights = hl.Buffer(PIXELS).copy(), hl.Buffer(WEIGHTS).copy()
    y, r, out = hl.Var("y"), hl.RDom([(0, 32)]), hl.Func("out")
    out[y] = 0
    out[y] += hl.i32(pixels[r.x, y]) * weights[r.x]
    out.update().atomic().vectorize(r.x, 16)
    return out


def expected():
    return PIXELS.astype(np.int32) @ WEIGHTS.astype(np.int32)
