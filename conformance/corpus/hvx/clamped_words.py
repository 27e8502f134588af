"""A clamped load of 128 words from an image that has 8. Every lane reads inside the image."""

import halide as hl
import numpy as np

SIZE = [128]


def _data():
    return np.random.default_rng(0).integers(0, 4294967296, 8, dtype=np.uint32)


def build():
    x = hl.Var("x")
    out = hl.Func("out")
    src = hl.ImageParam(hl.UInt(32), 1, "src")
    src.set(hl.Buffer(_data()).copy())
    out[x] = hl.BoundaryConditions.repeat_edge(src)[x]
    out.vectorize(x, 128)
    return out


def expected():
    return np.pad(_data(), (0, 120), "edge")
