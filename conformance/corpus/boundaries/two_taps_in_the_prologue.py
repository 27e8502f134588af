"""Two taps of repeat_edge leave the image at different columns. Left of the image, Halide gives both the edge pixel."""

import halide as hl
import numpy as np

SIZE = [4]
DATA = np.array([3, 14, 15, 92, 65], np.int32)


def build():
    x, pair, out = hl.Var("x"), hl.Func("pair"), hl.Func("out")
    src = hl.BoundaryConditions.repeat_edge(hl.Buffer(DATA).copy())
    pair[x] = src[x] * 100 + src[x + 2]
    out[x] = pair[x - 1] + pair[0] + pair[1]
    pair.compute_at(out, x)
    return out


def expected():
    padded = np.pad(DATA, (1, 0), "edge")
    pair = padded[:-2] * 100 + padded[2:]
    return pair + pair[1] + pair[2]
