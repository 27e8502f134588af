"""abs and absd are unsigned, so they hold the magnitude of int32's minimum and the width of its range."""

import halide as hl
import numpy as np

SIZE = [5, 5]
VALUES = np.array([-(2**31), -1, 0, 1, 2**31 - 1], np.int32)


def build():
    src, x, y, out = hl.Buffer(VALUES).copy(), hl.Var("x"), hl.Var("y"), hl.Func("out")
    out[x, y] = (hl.abs(src[x]), hl.absd(src[x], src[y]))
    return out


def expected():
    a, b = np.meshgrid(VALUES.astype(np.int64), VALUES.astype(np.int64))
    return np.abs(a).astype(np.uint32), np.abs(a - b).astype(np.uint32)
