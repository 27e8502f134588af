"""Sobel's edge strength, |Gx| + |Gy|, with no signed arithmetic."""

import refhalide as hl

x, y, xo, yo, xi, yi = (hl.Var(name) for name in ("x", "y", "xo", "yo", "xi", "yi"))


def algorithm() -> tuple[hl.Func, hl.Func]:
    """Returns the padded input and the output."""
    src = hl.ImageParam(hl.UInt(8), 2, "src")
    padded, across, down, sobel = (hl.Func(name) for name in ("padded", "across", "down", "sobel"))
    padded[x, y] = hl.BoundaryConditions.repeat_edge(src)[x, y]
    across[x, y] = 2 * hl.u16(padded[x, y]) + padded[x - 1, y] + padded[x + 1, y]
    down[x, y] = 2 * hl.u16(padded[x, y]) + padded[x, y - 1] + padded[x, y + 1]
    sobel[x, y] = hl.u8_sat(hl.absd(down[x - 1, y], down[x + 1, y]) + hl.absd(across[x, y - 1], across[x, y + 1]))
    return padded, sobel


def inline() -> hl.Func:
    """Both gradients afresh at each point."""
    return algorithm()[1]


def hvx() -> hl.Func:
    """Unrolled tiles of four 128-lane vectors, reading a padded copy of their rows."""
    padded, sobel = algorithm()
    sobel.tile(x, y, xo, yo, xi, yi, 128, 4).vectorize(xi).unroll(yi).parallel(yo)
    padded.compute_at(sobel, yo).align_storage(x, 128).vectorize(x, 128, hl.TailStrategy.RoundUp)
    return sobel
