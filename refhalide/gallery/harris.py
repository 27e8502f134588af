"""Harris corners, marked in white on the dimmed image."""

import refhalide as hl

x, y, xo, yo, xi, yi = (hl.Var(name) for name in ("x", "y", "xo", "yo", "xi", "yi"))

THRESHOLD = 25 * 700**2


def windowed(name: str, product: hl.Expr) -> tuple[hl.Func, hl.Func, hl.Expr]:
    """The mean of `product` under a 5x5 binomial window, after the two stages that lead to it."""
    f, down = hl.Func(name), hl.Func(f"{name}_down")
    f[x, y] = product
    down[x, y] = f[x, y - 2] + 4 * f[x, y - 1] + 6 * f[x, y] + 4 * f[x, y + 1] + f[x, y + 2]
    total = down[x - 2, y] + 4 * down[x - 1, y] + 6 * down[x, y] + 4 * down[x + 1, y] + down[x + 2, y]
    return f, down, hl.i64(total >> 8)


def algorithm() -> tuple[list[hl.Func], hl.Func]:
    """Returns the intermediate stages, and the output."""
    src = hl.ImageParam(hl.UInt(8), 2, "src")
    grey, response, corners = hl.Func("grey"), hl.Func("response"), hl.Func("corners")
    grey[x, y] = hl.i32(hl.BoundaryConditions.repeat_edge(src)[x, y])
    dx, dy = grey[x + 1, y] - grey[x - 1, y], grey[x, y + 1] - grey[x, y - 1]
    xx, xx_down, a = windowed("xx", dx * dx)
    yy, yy_down, b = windowed("yy", dy * dy)
    xy, xy_down, c = windowed("xy", dx * dy)
    # 25 (det - 0.04 trace^2). It stays in integers, so that no rounding decides which neighbour is the peak.
    response[x, y] = 25 * (a * b - c * c) - (a + b) * (a + b)
    peak = hl.max(*(response[x + i, y + j] for j in (-1, 0, 1) for i in (-1, 0, 1)))
    corners[x, y] = hl.u8(hl.select((response[x, y] == peak) & (peak > THRESHOLD), 255, grey[x, y] / 2))
    return [grey, xx, yy, xy, xx_down, yy_down, xy_down, response], corners


def root() -> hl.Func:
    """One stage after another."""
    stages, corners = algorithm()
    for stage in stages:
        stage.compute_root()
    return corners


def tiled() -> hl.Func:
    """Every stage in vectorised 128x32 tiles."""
    stages, corners = algorithm()
    corners.tile(x, y, xo, yo, xi, yi, 128, 32, hl.TailStrategy.GuardWithIf).vectorize(xi, 8).parallel(yo)
    for stage in stages:
        stage.compute_at(corners, xo).vectorize(x, 8)
    return corners
