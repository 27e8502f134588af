"""A 3x3 box blur in two passes."""

import refhalide as hl

x, y, xo, yo, xi, yi = (hl.Var(name) for name in ("x", "y", "xo", "yo", "xi", "yi"))


def algorithm() -> tuple[hl.Func, hl.Func]:
    """Returns the horizontal pass and the output."""
    src = hl.ImageParam(hl.UInt(8), 2, "src")
    edged = hl.BoundaryConditions.repeat_edge(src)
    blur_x, blur_y = hl.Func("blur_x"), hl.Func("blur_y")
    blur_x[x, y] = (hl.u16(edged[x - 1, y]) + edged[x, y] + edged[x + 1, y]) / 3
    blur_y[x, y] = hl.u8((blur_x[x, y - 1] + blur_x[x, y] + blur_x[x, y + 1]) / 3)
    return blur_x, blur_y


def inline() -> hl.Func:
    """No storage, and each horizontal sum is computed three times."""
    return algorithm()[1]


def root() -> hl.Func:
    """Each sum is computed once, into a buffer as large as the image."""
    blur_x, blur_y = algorithm()
    blur_x.compute_root()
    return blur_y


def tiled() -> hl.Func:
    """Vectorised 256x32 tiles, each of which recomputes two rows."""
    blur_x, blur_y = algorithm()
    blur_y.tile(x, y, xo, yo, xi, yi, 256, 32).vectorize(xi, 8).parallel(yo)
    blur_x.compute_at(blur_y, xo).vectorize(x, 8)
    return blur_y


def small_tiles() -> hl.Func:
    """4x3 tiles, small enough to watch."""
    blur_x, blur_y = algorithm()
    blur_y.tile(x, y, xo, yo, xi, yi, 4, 3)
    blur_x.compute_at(blur_y, xo)
    return blur_y


def sliding() -> hl.Func:
    """Each sum is computed once, into a window of rows that slides down."""
    blur_x, blur_y = algorithm()
    blur_x.store_root().compute_at(blur_y, y)
    return blur_y
