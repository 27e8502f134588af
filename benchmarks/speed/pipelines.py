"""Pipelines of shapes that the gallery lacks: deep, pyramidal, serial and scattered. Each function is a SPEC."""

import refhalide as hl

x, y = hl.Var("x"), hl.Var("y")
LEVELS = 8


def chain() -> hl.Func:
    """24 stages of a 3x3 stencil."""
    stage = hl.BoundaryConditions.repeat_edge(hl.ImageParam(hl.UInt(16), 2, "src"))
    for number in range(24):
        taps = [stage[x + i, y + j] * (2 * i + j + 4) for j in (-1, 0, 1) for i in (-1, 0, 1)]
        stage = hl.Func(f"stage{number}")
        stage[x, y] = sum(taps[1:], taps[0])
        stage.compute_root()
    return stage


def pyramid() -> hl.Func:
    """A Laplacian pyramid, with its detail amplified."""
    levels = [hl.BoundaryConditions.repeat_edge(hl.ImageParam(hl.Float(32), 2, "src"))]
    for _ in range(LEVELS - 1):
        levels.append(_halved(levels[-1]))
    result = levels[-1]
    for fine, coarse in zip(levels[-2::-1], levels[:0:-1], strict=True):
        finer = hl.Func("collapsed")
        finer[x, y] = _doubled(result) + (fine[x, y] - _doubled(coarse)) * 1.25
        result = finer.compute_root()
    return result


def _halved(f: hl.Func) -> hl.Func:
    rows, half = hl.Func("rows"), hl.Func("half")
    rows[x, y] = (f[x, 2 * y - 1] + 3 * (f[x, 2 * y] + f[x, 2 * y + 1]) + f[x, 2 * y + 2]) / 8
    half[x, y] = (rows[2 * x - 1, y] + 3 * (rows[2 * x, y] + rows[2 * x + 1, y]) + rows[2 * x + 2, y]) / 8
    rows.compute_root()
    return half.compute_root()


def _doubled(f: hl.Func) -> hl.Expr:
    taps = [f[(x + i) / 2, (y + j) / 2] for j in (0, 1) for i in (0, 1)]
    return hl.Expr(sum(taps[1:], taps[0]) / 4)


def integral() -> hl.Func:
    """An integral image, as a scan along each axis."""
    src, total = hl.ImageParam(hl.UInt(8), 2, "src"), hl.Func("total")
    across, down = hl.RDom([(1, src.width() - 1)]), hl.RDom([(1, src.height() - 1)])
    total[x, y] = hl.i32(src[x, y])
    total[across, y] += total[across - 1, y]
    total[x, down] += total[x, down - 1]
    return total


def histogram() -> hl.Func:
    """Each pixel becomes the number that have its value."""
    src, counts, out = hl.ImageParam(hl.UInt(8), 2, "src"), hl.Func("counts"), hl.Func("out")
    r = hl.RDom([(0, src.width()), (0, src.height())])
    counts[x] = 0
    counts[src[r.x, r.y]] += 1
    out[x, y] = counts[src[x, y]]
    counts.compute_root()
    return out
