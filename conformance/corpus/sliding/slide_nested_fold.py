"""A box sum slides over rows while its source slides inside it; storage folding once dropped source values still
needed.
"""

import halide as hl
import numpy as np

SIZE = [20, 12]


def _data():
    return np.random.default_rng(21).integers(0, 500, (20, 30)).astype(np.int32)


def build():
    src = hl.Buffer(_data()).copy()
    x, y, yo, yi = (hl.Var(n) for n in ("x", "y", "yo", "yi"))
    k = hl.RDom([(-1, 3), (-1, 4)])
    level, box, out = hl.Func("level"), hl.Func("box"), hl.Func("out")
    level[x, y] = src[x + 4, y + 4] - 250
    box[x, y] = 0
    box[x, y] += level[x + k.x, y + k.y]
    out[x, y] = box[x, y] / 12
    out.split(y, yo, yi, 1)
    box.store_root().compute_at(out, yo)
    level.store_root().compute_at(box, x)
    return out


def expected():
    d = _data() - 250
    return sum(d[3 + j : 15 + j, 3 + i : 23 + i] for j in range(4) for i in range(3)) // 12
