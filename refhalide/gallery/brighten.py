"""Half as bright again. With one stage and no stencil, only its loops differ."""

import refhalide as hl

x, y, xo, yo, xi, yi = (hl.Var(name) for name in ("x", "y", "xo", "yo", "xi", "yi"))


def algorithm() -> hl.Func:
    """Returns the output."""
    src = hl.ImageParam(hl.UInt(8), 2, "src")
    bright = hl.Func("bright")
    edged = hl.BoundaryConditions.repeat_edge(src)
    bright[x, y] = hl.u8_sat(hl.u16(edged[x, y]) * 3 / 2)
    return bright


def rows() -> hl.Func:
    """No schedule: x is the inner loop."""
    return algorithm()


def columns() -> hl.Func:
    """y is the inner loop."""
    bright = algorithm()
    bright.reorder(y, x)
    return bright


def tiles() -> hl.Func:
    """4x2 tiles, with each row of tiles a parallel task."""
    bright = algorithm()
    bright.tile(x, y, xo, yo, xi, yi, 4, 2).parallel(yo)
    return bright


def shift() -> hl.Func:
    """Vectors of 4. The last shifts inwards, and repeats some points."""
    bright = algorithm()
    bright.split(x, xo, xi, 4, hl.TailStrategy.ShiftInwards).vectorize(xi)
    return bright


def guard() -> hl.Func:
    """Vectors of 4. The last is guarded, and runs a lane at a time."""
    bright = algorithm()
    bright.split(x, xo, xi, 4, hl.TailStrategy.GuardWithIf).vectorize(xi)
    return bright


def round_up() -> hl.Func:
    """Vectors of 4. The last runs past the end."""
    bright = algorithm()
    bright.split(x, xo, xi, 4, hl.TailStrategy.RoundUp).vectorize(xi)
    return bright
