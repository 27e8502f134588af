"""A vectorized stencil sees the constant on all four sides."""

import halide as hl
import numpy as np

SIZE = [19, 5]
DATA = np.random.default_rng(2).integers(0, 65536, (5, 19), np.uint16)


def build():
    x, y, out = hl.Var("x"), hl.Var("y"), hl.Func("out")
    src = hl.BoundaryConditions.constant_exterior(hl.Buffer(DATA).copy(), hl.u16(65535))
    out[x, y] = src[x - 2, y - 1] - src[x + 3, y + 1]
    return out.vectorize(x, 8)


def expected():
    padded = np.pad(DATA, [(1, 1), (2, 3)], constant_values=65535)
    return padded[:5, :19] - padded[2:, 5:]
