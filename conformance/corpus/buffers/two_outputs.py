"""A Pipeline has two outputs of different types, and the second reads the first."""

import halide as hl
import numpy as np

SIZE = [9, 2]


def build():
    x, y, first, second = hl.Var("x"), hl.Var("y"), hl.Func("first"), hl.Func("second")
    first[x, y] = hl.u8(x * 40 + y)
    second[x, y] = hl.i16(first[8 - x, y]) - 200
    return hl.Pipeline([first, second])


def expected():
    y, x = np.indices((2, 9))
    first = (x * 40 + y).astype(np.uint8)
    return first, first[:, ::-1].astype(np.int16) - 200
