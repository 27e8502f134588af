"""A 5x5 binomial Gaussian in int16."""

import refhalide as hl

x, y, yo, yi = (hl.Var(name) for name in ("x", "y", "yo", "yi"))


def algorithm() -> tuple[hl.Func, hl.Func, hl.Func]:
    """Returns the widened input, the vertical pass and the output."""
    src = hl.ImageParam(hl.UInt(8), 2, "src")
    wide, down, gaussian = hl.Func("wide"), hl.Func("down"), hl.Func("gaussian")
    wide[x, y] = hl.i16(hl.BoundaryConditions.repeat_edge(src)[x, y])
    down[x, y] = wide[x, y - 2] + 4 * wide[x, y - 1] + 6 * wide[x, y] + 4 * wide[x, y + 1] + wide[x, y + 2]
    total = down[x - 2, y] + 4 * down[x - 1, y] + 6 * down[x, y] + 4 * down[x + 1, y] + down[x + 2, y]
    # The total reaches 255 * 256 and wraps in int16, which leaves the bits that are kept as they should be.
    gaussian[x, y] = hl.u8(total >> 8)
    return wide, down, gaussian


def inline() -> hl.Func:
    """All 25 taps at each point."""
    return algorithm()[-1]


def rows() -> hl.Func:
    """A row of vertical sums at a time, in vectors of 16."""
    _, down, gaussian = algorithm()
    gaussian.vectorize(x, 16)
    down.compute_at(gaussian, y).vectorize(x, 16, hl.TailStrategy.RoundUp)
    return gaussian


def hvx() -> hl.Func:
    """Parallel strips in vectors of 128, each widening its rows once into a sliding window."""
    wide, down, gaussian = algorithm()
    gaussian.split(y, yo, yi, 32).parallel(yo).vectorize(x, 128)
    down.compute_at(gaussian, yi).vectorize(x, 128, hl.TailStrategy.RoundUp)
    wide.store_at(gaussian, yo).compute_at(gaussian, yi).vectorize(x, 128, hl.TailStrategy.RoundUp)
    return gaussian


def hvx_halves() -> hl.Func:
    """As `hvx`, with the vertical sums in vectors of 64. Halide 21 compiles `hvx` wrongly for HVX, and this rightly."""
    wide, down, gaussian = algorithm()
    gaussian.split(y, yo, yi, 32).parallel(yo).vectorize(x, 128)
    down.compute_at(gaussian, yi).vectorize(x, 64, hl.TailStrategy.RoundUp)
    wide.store_at(gaussian, yo).compute_at(gaussian, yi).vectorize(x, 128, hl.TailStrategy.RoundUp)
    return gaussian
