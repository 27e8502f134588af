"""A guarded tail whose masked lanes lie more than an HVX vector past storage of a fixed size."""

import halide as hl
import numpy as np

SIZE = [130]


def _data():
    return np.random.default_rng(0).integers(0, 65536, 132, dtype=np.uint16)


def build():
    x = hl.Var("x")
    copy, out = hl.Func("copy"), hl.Func("out")
    src = hl.ImageParam(hl.UInt(16), 1, "src")
    src.set(hl.Buffer(_data()).copy())
    copy[x] = src[x]
    out[x] = copy[x] + copy[x + 2]
    out.bound(x, 0, 130).vectorize(x, 128, hl.TailStrategy.GuardWithIf)
    copy.compute_root()
    return out


def expected():
    return _data()[:-2] + _data()[2:]
