"""The inner loop of a guarded split is fused, in a Func that two guarded stages read."""

import halide as hl
import numpy as np

SIZE = [4, 4]


def build():
    x, y, xo, xi, yo, yi, fused = hl.vars("x y xo xi yo yi fused")
    f, out = map(hl.Func, ["f", "out"])
    r = hl.RDom([(0, 3), (-1, 2)])
    f[x, y] = 2
    f[x, y] += y
    out[x, y] = f[x, y]
    out[x, y] = f[r.y, 7 - y] + r.y
    out.split(x, xo, xi, 2, hl.TailStrategy.GuardWithIf)
    out.update().split(r.x, hl.RVar("ro"), hl.RVar("ri"), 4)
    f.compute_root().update().split(y, yo, yi, 2, hl.TailStrategy.GuardWithIf).fuse(yi, x, fused)
    return out


def expected():
    y, _ = np.mgrid[:4, :4]
    return (9 - y).astype(np.int32)
