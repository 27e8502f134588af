"""PredicateLoads stores a whole last vector, and loads only what the input has."""

import halide as hl
import numpy as np

SIZE = [13]
DATA = np.random.default_rng(9).integers(-1000, 1000, 13, np.int32)


def build():
    src, x, part, out = hl.ImageParam(hl.Int(32), 1, "src"), hl.Var("x"), hl.Func("part"), hl.Func("out")
    src.set(hl.Buffer(DATA).copy())
    part[x] = src[x] * 3
    out[x] = part[x] - x
    part.compute_root().vectorize(x, 8, hl.TailStrategy.PredicateLoads)
    return out


def expected():
    return DATA * 3 - np.arange(13, dtype=np.int32)
