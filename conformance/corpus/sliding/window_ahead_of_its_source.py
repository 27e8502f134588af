"""A RoundUp tail pulls a window ahead of its source. Halide keeps what it computed there from unwritten memory, and
uses it for the next rows.
"""

import halide as hl
import numpy as np

SIZE = [3, 7]


def build():
    x, y, yo, yi = (hl.Var(n) for n in ("x", "y", "yo", "yi"))
    base, window, rounded, out = (hl.Func(n) for n in ("base", "window", "rounded", "out"))
    base[x, y] = x + y * y
    window[x, y] = base[x, y] + 1
    rounded[x, y] = window[x, y] * 5
    out[x, y] = rounded[x, y] - 2
    rounded.compute_at(out, y).split(y, yo, yi, 2, hl.TailStrategy.RoundUp)
    window.store_root().compute_at(rounded, yo)
    base.compute_at(out, y)
    return out


def expected():
    y, x = np.indices((7, 3), np.int32)
    return (x + y * y + 1) * 5 - 2
