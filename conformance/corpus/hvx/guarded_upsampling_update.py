"""An update with a guarded tail, whose lanes read each word twice, from a start that moves with the domain."""

import halide as hl
import numpy as np

SIZE = [130]


def _data():
    return np.random.default_rng(0).integers(-2147483648, 2147483648, 66, dtype=np.int32)


def build():
    x, xo, xi = hl.Var("x"), hl.Var("xo"), hl.Var("xi")
    out = hl.Func("out")
    src = hl.ImageParam(hl.Int(32), 1, "src")
    src.set(hl.Buffer(_data()).copy())
    r = hl.RDom([(0, 3)], "r")
    out[x] = hl.u16(0)
    out[x] += hl.u16(src[(x + r.x) / 2])
    out.update().split(x, xo, xi, 128, hl.TailStrategy.GuardWithIf).reorder(xi, r.x, xo).vectorize(xi)
    return out


def expected():
    return _data()[(np.arange(130)[:, None] + np.arange(3)) // 2].sum(axis=1).astype(np.uint16)
