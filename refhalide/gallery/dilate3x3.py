"""The brightest value of each 3x3 neighbourhood."""

import refhalide as hl

x, y, yo, yi = (hl.Var(name) for name in ("x", "y", "yo", "yi"))


def algorithm() -> tuple[hl.Func, hl.Func]:
    """Returns the horizontal pass and the output."""
    src = hl.ImageParam(hl.UInt(8), 2, "src")
    edged = hl.BoundaryConditions.repeat_edge(src)
    across, dilate = hl.Func("across"), hl.Func("dilate")
    across[x, y] = hl.max(edged[x - 1, y], edged[x, y], edged[x + 1, y])
    dilate[x, y] = hl.max(across[x, y - 1], across[x, y], across[x, y + 1])
    return across, dilate


def inline() -> hl.Func:
    """All nine neighbours at each point."""
    return algorithm()[1]


def hvx() -> hl.Func:
    """Parallel strips of 32 rows, with a sliding window in each, in vectors of 128."""
    across, dilate = algorithm()
    dilate.split(y, yo, yi, 32).parallel(yo).vectorize(x, 128)
    across.store_at(dilate, yo).compute_at(dilate, yi).vectorize(x, 128)
    return dilate
