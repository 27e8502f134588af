"""The median of each 3x3 neighbourhood, from minima and maxima alone."""

import refhalide as hl

x, y, yo, yi = (hl.Var(name) for name in ("x", "y", "yo", "yi"))

Value = hl.Expr | hl.FuncRef


def middle(a: Value, b: Value, c: Value) -> hl.Expr:
    return hl.max(hl.min(a, b), hl.min(hl.max(a, b), c))


def algorithm() -> tuple[hl.Func, list[hl.Func], hl.Func]:
    """Returns the padded input, the three ranks of each column, and the output."""
    src = hl.ImageParam(hl.UInt(8), 2, "src")
    padded, low, mid, high, median = (hl.Func(name) for name in ("padded", "low", "mid", "high", "median"))
    padded[x, y] = hl.BoundaryConditions.repeat_edge(src)[x, y]
    column = [padded[x, y + j] for j in (-1, 0, 1)]
    low[x, y], mid[x, y], high[x, y] = hl.min(*column), middle(*column), hl.max(*column)
    # With the columns sorted and then the rows, the median of all nine is that of the antidiagonal.
    lows, mids, highs = ([f[x + i, y] for i in (-1, 0, 1)] for f in (low, mid, high))
    median[x, y] = middle(hl.max(*lows), middle(*mids), hl.min(*highs))
    return padded, [low, mid, high], median


def inline() -> hl.Func:
    """Each column is sorted three times."""
    return algorithm()[-1]


def hvx() -> hl.Func:
    """Parallel strips in vectors of 128, sorting each column once."""
    padded, ranks, median = algorithm()
    median.split(y, yo, yi, 16).parallel(yo).vectorize(x, 128)
    padded.compute_at(median, yo).align_storage(x, 128).vectorize(x, 128, hl.TailStrategy.RoundUp)
    for rank in ranks:
        rank.compute_at(median, yi).vectorize(x, 128, hl.TailStrategy.RoundUp)
    return median
