"""A 5x5 Gaussian computed a row at a time: right on the host, but the HVX code shuffles the lanes of the top and
bottom rows.
"""

import halide as hl
import numpy as np

SIZE = [300, 37]


def _data():
    return np.random.default_rng(0).integers(0, 256, SIZE[::-1], dtype=np.uint8)


def build():
    x, y = hl.Var("x"), hl.Var("y")
    src = hl.ImageParam(hl.UInt(8), 2, "src")
    src.set(hl.Buffer(_data()).copy())
    edged, wide, rows, out = (hl.Func(n) for n in ("edged", "wide", "rows", "out"))
    edged[x, y] = hl.BoundaryConditions.repeat_edge(src)[x, y]
    wide[x, y] = hl.i16(edged[x, y])
    rows[x, y] = wide[x, y - 2] + 4 * wide[x, y - 1] + 6 * wide[x, y] + 4 * wide[x, y + 1] + wide[x, y + 2]
    total = rows[x - 2, y] + 4 * rows[x - 1, y] + 6 * rows[x, y] + 4 * rows[x + 1, y] + rows[x + 2, y]
    out[x, y] = hl.u8(total >> 8)
    out.vectorize(x, 128)
    rows.compute_at(out, y).vectorize(x, 128, hl.TailStrategy.RoundUp)
    return out


def expected():
    w, h = SIZE
    padded, taps = np.pad(_data(), 2, "edge").astype(np.int64), list(enumerate([1, 4, 6, 4, 1]))
    rows = sum(k * padded[i : i + h] for i, k in taps)
    return (sum(k * rows[:, i : i + w] for i, k in taps) >> 8).astype(np.uint8)
