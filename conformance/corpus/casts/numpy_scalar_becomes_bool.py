"""A numpy float32 gain wrapped in hl.Expr becomes the boolean true, so the image is multiplied by one."""

import halide as hl
import numpy as np

SIZE = [16]


def _data():
    return np.random.default_rng(15).integers(1, 200, 16).astype(np.float32)


def build():
    x = hl.Var("x")
    out = hl.Func("out")
    out[x] = hl.Buffer(_data()).copy()[x] * hl.Expr(np.float32(2.5))
    return out


def expected():
    return _data() * np.float32(2.5)
