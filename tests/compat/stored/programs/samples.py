"""Small pipelines, one for each kind of SPEC and of verdict."""

import halide as hl
import numpy as np

x, y = hl.Var("x"), hl.Var("y")


def scaled():
    src, gain, out = hl.ImageParam(hl.UInt(8), 2, "src"), hl.Param(hl.UInt(8), "gain"), hl.Func("out")
    out[x, y] = src[x, y] * gain
    return out


def parameters():
    whole, mask = hl.Param(hl.Int(32), "whole"), hl.Param(hl.UInt(8), "mask")
    half, flag, out = hl.Param(hl.Float(32), "half"), hl.Param(hl.Bool(), "flag"), hl.Func("out")
    out[x] = hl.mux(x, [hl.f32(whole), hl.f32(mask), half, hl.f32(flag)])
    return out


def several():
    pair, other = hl.Func("pair"), hl.Func("other")
    pair[x] = (hl.u8(x), hl.f32(x) / 2)
    other[x] = hl.i16(-x)
    return hl.Pipeline([pair, other])


def frame():
    c, src, out = hl.Var("c"), hl.ImageParam(hl.UInt(8), 3, "src"), hl.Func("out")
    out[x, y, c] = src[x, y, c]
    return out


def racy():
    levels, counts = hl.Buffer(np.int32([1, 1, 2, 1])).copy(), hl.Func("counts")
    r = hl.RDom([(0, 4)], "r")
    counts[x] = 0
    counts[hl.clamp(levels[r.x], 0, 3)] += 1
    counts.update().allow_race_conditions().parallel(r.x)
    return counts


def overflowing():
    out = hl.Func("out")
    out[x] = x + (2**31 - 2)
    return out


def illegal():
    out = hl.Func("out")
    out[x] = x
    return out.vectorize(hl.Var("absent"), 4)
