"""A first-order recursive blur, run down, up, right and left."""

import refhalide as hl

x, y, xo, xi = (hl.Var(name) for name in ("x", "y", "xo", "xi"))


def smooth_and_turn(name: str, f: hl.Func, height: hl.Expr, alpha: hl.Param) -> tuple[hl.Func, hl.Func]:
    """Smooths each column both ways and transposes, so that doing it twice covers both axes."""
    scan, turned = hl.Func(name), hl.Func(f"{name}_turned")
    step = hl.RDom([(1, height - 1)], "step")
    down, up = step.x, height - 1 - step.x
    scan[x, y] = f[x, y]
    scan[x, down] = scan[x, down - 1] + alpha * (scan[x, down] - scan[x, down - 1])
    scan[x, up] = scan[x, up + 1] + alpha * (scan[x, up] - scan[x, up + 1])
    turned[y, x] = scan[x, y]
    return scan, turned


def algorithm() -> tuple[list[tuple[hl.Func, hl.Func]], hl.Func]:
    """Returns the scan and the transpose of each axis, and the output."""
    src = hl.ImageParam(hl.UInt(8), 2, "src")
    alpha = hl.Param(hl.Float(32), "alpha", 0.25)
    grey, blurred = hl.Func("grey"), hl.Func("blurred")
    grey[x, y] = hl.f32(hl.BoundaryConditions.repeat_edge(src)[x, y])
    columns = smooth_and_turn("columns", grey, src.height(), alpha)
    rows = smooth_and_turn("rows", columns[1], src.width(), alpha)
    blurred[x, y] = hl.u8_sat(rows[1][x, y] + 0.5)
    return [columns, rows], blurred


def root() -> hl.Func:
    """Each scan over the whole image, a column at a time."""
    passes, blurred = algorithm()
    for scan, _ in passes:
        scan.compute_root()
    return blurred


def strips() -> hl.Func:
    """Parallel strips of 16 columns, scanned together as one vector."""
    passes, blurred = algorithm()
    for scan, turned in passes:
        turned.compute_root().split(x, xo, xi, 16).parallel(xo)
        scan.compute_at(turned, xo).vectorize(x, 16)
        scan.update(0).vectorize(x, 16)
        scan.update(1).vectorize(x, 16)
    blurred.parallel(y).vectorize(x, 16)
    return blurred
