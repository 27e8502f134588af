"""PredicateStores loads a whole last vector, and stores only what the output has room for."""

import halide as hl
import numpy as np

SIZE = [13]
MINS = [0]
DATA = np.random.default_rng(10).integers(-1000, 1000, 16, np.int32)


def build():
    src, x, out = hl.Buffer(DATA).copy(), hl.Var("x"), hl.Func("out")
    out[x] = src[x] * 3
    return out.vectorize(x, 8, hl.TailStrategy.PredicateStores)


def expected():
    return DATA[:13] * 3
