"""16-bit values that are stored one HVX vector at a time, and loaded two at a time."""

import halide as hl
import numpy as np

SIZE = [128]


def _data():
    return np.random.default_rng(0).integers(0, 256, 129, dtype=np.uint8)


def build():
    x, xo, xi = hl.Var("x"), hl.Var("xo"), hl.Var("xi")
    wide, out = hl.Func("wide"), hl.Func("out")
    src = hl.ImageParam(hl.UInt(8), 1, "src")
    src.set(hl.Buffer(_data()).copy())
    wide[x] = hl.i16(src[x]) + hl.i16(src[x + 1]) - 300
    out[x] = hl.u8(wide[x])
    out.split(x, xo, xi, 128).vectorize(xi)
    wide.compute_at(out, xo).vectorize(x, 64)
    return out


def expected():
    wide = _data().astype(np.int16)
    return (wide[:-1] + wide[1:] - 300).astype(np.uint8)
