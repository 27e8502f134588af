"""The variable that rfactor makes pure also picks the place of a scatter. Halide rounds it up, and writes outside."""

import halide as hl
import numpy as np

SIZE = [8, 2]


def build():
    x, y, u, uo, ui = map(hl.Var, ["x", "y", "u", "uo", "ui"])
    r, out = hl.RDom([(1, 3)], "r"), hl.Func("out")
    out[x, y] = y
    out[2 * r.x, y] += r.x
    out.update().rfactor(r.x, u).update().split(u, uo, ui, 8)
    return out


def expected():
    return np.int32([[0], [1]]) + np.int32([0, 0, 1, 0, 2, 0, 3, 0])
