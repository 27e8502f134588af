"""A scan cannot run in parallel."""

import halide as hl
import numpy as np

SIZE = [5]
ILLEGAL = True
x = hl.Var("x")


def scan():
    out, r = hl.Func("out"), hl.RDom([(1, 4)], "r")
    out[x] = x
    out[r.x] = out[r.x - 1] * 2 + out[r.x]
    return out, r


def algorithm():
    return scan()[0]


def build():
    out, r = scan()
    out.update().parallel(r.x)
    return out


def expected():
    return np.int32([0, 1, 4, 11, 26])
