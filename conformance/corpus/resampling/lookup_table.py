"""A table that is indexed by int8 data is computed over the whole range of that type."""

import halide as hl
import numpy as np

SIZE = [21]
DATA = np.linspace(-128, 127, 21).astype(np.int8)[::-1].copy()


def build():
    src, x, table, out = hl.Buffer(DATA).copy(), hl.Var("x"), hl.Func("table"), hl.Func("out")
    table[x] = x * x * x - x
    out[x] = table[hl.i32(src[x])] + table[hl.clamp(hl.i32(src[x]) * 3, -200, 9)]
    table.compute_root()
    return out.vectorize(x, 8)


def expected():
    direct = DATA.astype(np.int32)
    clamped = (direct * 3).clip(-200, 9)
    return direct**3 - direct + clamped**3 - clamped
