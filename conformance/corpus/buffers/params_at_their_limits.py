"""Params of several types hold their extreme values, and one sets the extent of a reduction."""

import halide as hl
import numpy as np

SIZE = [5]


def build():
    x, out = hl.Var("x"), hl.Func("out")
    low, high = hl.Param(hl.Int(8), "low", -128), hl.Param(hl.UInt(16), "high", 65535)
    gain, count = hl.Param(hl.Float(32), "gain", -0.375), hl.Param(hl.Int(32), "count", 7)
    r = hl.RDom([(0, count)])
    out[x] = (low - hl.i8(x), high + hl.u16(x), gain * (x + 1), hl.sum(r.x * x))
    return out


def expected():
    x = np.arange(5, dtype=np.int32)
    return (-128 - x).astype(np.int8), (65535 + x).astype(np.uint16), (-0.375 * (x + 1)).astype(np.float32), 21 * x
