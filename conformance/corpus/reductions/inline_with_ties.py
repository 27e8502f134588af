"""Inline reductions over a window. argmax takes the first of equal values, and an empty sum is zero."""

import halide as hl
import numpy as np

SIZE = [17]
DATA = np.random.default_rng(6).choice(np.array([-128, -1, 127], np.int8), 21)


def build():
    src, x, out = hl.Buffer(DATA).copy(), hl.Var("x"), hl.Func("out")
    r, empty = hl.RDom([(0, 5)]), hl.RDom([(0, 0)])
    out[x] = (hl.argmax(src[x + r.x])[0], hl.minimum(src[x + r.x]), hl.sum(src[x + r.x]) + hl.sum(src[empty.x]))
    return out


def expected():
    windows = np.lib.stride_tricks.sliding_window_view(DATA, 5)
    return windows.argmax(1).astype(np.int32), windows.min(1), windows.sum(1, np.int8)
