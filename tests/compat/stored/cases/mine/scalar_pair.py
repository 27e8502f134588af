"""A Tuple with no dimensions."""

import halide as hl
import numpy as np

VERSION = 1
SIZE = []


def build():
    out, r = hl.Func("out"), hl.RDom([(0, 5)], "r")
    out[()] = (hl.sum(r.x), hl.maximum(hl.u8(r.x)))
    return out


def expected():
    return np.array(10, np.int32), np.array(4, np.uint8)
