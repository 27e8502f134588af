"""rfactor on an update whose pure variable was already split; it once added a second loop over that variable and
summed too often.
"""

import halide as hl
import numpy as np

SIZE = [18, 7]


def _data():
    return np.random.default_rng(22).integers(0, 500, (12, 24)).astype(np.int32)


def build():
    src = hl.Buffer(_data()).copy()
    x, y, xo, xi, part = (hl.Var(n) for n in ("x", "y", "xo", "xi", "part"))
    k = hl.RDom([(0, 4), (0, 3)])
    box, out = hl.Func("box"), hl.Func("out")
    box[x, y] = 17
    box[x, y] += src[x + k.x, y + k.y]
    out[x, y] = box[x, y] - x
    box.compute_root()
    box.update().split(x, xo, xi, 4, hl.TailStrategy.GuardWithIf).rfactor(k.x, part)
    return out


def expected():
    d = _data()
    box = 17 + sum(d[j : j + 7, i : i + 18] for j in range(3) for i in range(4))
    return box - np.arange(18, dtype=np.int32)
