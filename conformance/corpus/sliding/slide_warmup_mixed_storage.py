"""Two chained sliding stages, stored per row and at root: the warm-up steps for the second stage are skipped and
the first columns are garbage.
"""

import halide as hl
import numpy as np

SIZE = [16, 4]


def _data():
    return np.random.default_rng(13).integers(1, 1000, (4, 40)).astype(np.int32)


def build():
    src = hl.Buffer(_data()).copy()
    x, y = hl.Var("x"), hl.Var("y")
    base, edge, out = hl.Func("base"), hl.Func("edge"), hl.Func("out")
    base[x, y] = src[x + 10, y] + 1
    edge[x, y] = base[x, y] * 2 - base[x + 2, y]
    out[x, y] = edge[x, y] * 5 + edge[x + 3, y] + base[x, y] * 7 + base[x + 1, y]
    base.store_at(out, y).compute_at(out, x)
    edge.store_root().compute_at(out, x)
    return out


def expected():
    base = _data()[:, 10:] + 1
    edge = base[:, :-2] * 2 - base[:, 2:]
    return edge[:, :16] * 5 + edge[:, 3:19] + base[:, :16] * 7 + base[:, 1:17]
