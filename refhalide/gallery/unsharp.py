"""An unsharp mask: the image plus `amount` times its difference from a blur."""

import refhalide as hl

x, y, yo, yi = (hl.Var(name) for name in ("x", "y", "yo", "yi"))


def binomial(taps: list[hl.FuncRef]) -> hl.Expr:
    a, b, c, d, e, f, g = taps
    total: hl.Expr = a + g + 6 * (b + f) + 15 * (c + e) + 20 * d
    return total / 64


def algorithm() -> tuple[hl.Func, hl.Func, hl.Func]:
    """Returns the input as floats, the vertical pass and the output."""
    src = hl.ImageParam(hl.UInt(8), 2, "src")
    amount = hl.Param(hl.Float(32), "amount", 1.5)
    grey, down, blurred, sharp = (hl.Func(name) for name in ("grey", "down", "blurred", "sharp"))
    grey[x, y] = hl.f32(hl.BoundaryConditions.repeat_edge(src)[x, y])
    down[x, y] = binomial([grey[x, y + j] for j in range(-3, 4)])
    blurred[x, y] = binomial([down[x + i, y] for i in range(-3, 4)])
    sharp[x, y] = hl.u8_sat(grey[x, y] + amount * (grey[x, y] - blurred[x, y]) + 0.5)
    return grey, down, sharp


def root() -> hl.Func:
    """One stage after another."""
    grey, down, sharp = algorithm()
    grey.compute_root()
    down.compute_root()
    return sharp


def strips() -> hl.Func:
    """Parallel strips of 32 rows, each converting its input once into a sliding window."""
    grey, down, sharp = algorithm()
    sharp.split(y, yo, yi, 32).parallel(yo).vectorize(x, 8)
    down.compute_at(sharp, yi).vectorize(x, 8)
    grey.store_at(sharp, yo).compute_at(sharp, yi).vectorize(x, 8)
    return sharp
