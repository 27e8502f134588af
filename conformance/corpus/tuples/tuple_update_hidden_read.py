"""A Tuple update uses the old first element as an index for the second; Halide stores the new first element before
reading it.
"""

import halide as hl
import numpy as np

SIZE = [32]


def _data():
    rng = np.random.default_rng(4)
    return rng.integers(0, 32, 32).astype(np.int32), rng.integers(0, 1000, 32).astype(np.int32)


def build():
    link, load = (hl.Buffer(a).copy() for a in _data())
    x = hl.Var("x")
    k = hl.RDom([(0, 32)])
    node, out = hl.Func("node"), hl.Func("out")
    node[x] = (link[x], load[x])
    node[k.x] = (node[k.x][0] + 3, node[node[k.x][0] % 32][1])
    out[x] = node[x][0] + 100 * node[x][1]
    node.compute_root()
    return out


def expected():
    link, load = _data()
    for k in range(32):
        link[k], load[k] = link[k] + 3, load[link[k] % 32]
    return link + 100 * load
