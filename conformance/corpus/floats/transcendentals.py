"""sin, exp and log are within the stated tolerance of the values worked out in float64."""

import halide as hl
import numpy as np

SIZE = [29]
DATA = np.linspace(0.07, 9.3, 29, dtype=np.float32)


def build():
    src, x, out = hl.Buffer(DATA).copy(), hl.Var("x"), hl.Func("out")
    out[x] = (hl.sin(src[x]), hl.exp(src[x]), hl.log(src[x]))
    return out


def expected():
    return tuple(function(DATA.astype(np.float64)).astype(np.float32) for function in (np.sin, np.exp, np.log))
