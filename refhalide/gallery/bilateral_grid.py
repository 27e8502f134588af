"""Edge-preserving smoothing: scatter into a coarse grid over (x, y, brightness), blur it and slice it."""

import refhalide as hl

x, y, z, c = (hl.Var(name) for name in ("x", "y", "z", "c"))

# A cell's size in pixels and in grey levels. The blur's standard deviation is one cell.
CELL, BIN = 8, 16


def blurred(name: str, f: hl.Func, dx: int, dy: int, dz: int) -> hl.Func:
    taps = [f[x + i * dx, y + i * dy, z + i * dz, c] for i in range(-2, 3)]
    blur = hl.Func(name)
    blur[x, y, z, c] = taps[0] + 4 * taps[1] + 6 * taps[2] + 4 * taps[3] + taps[4]
    return blur


def algorithm() -> tuple[hl.Func, list[hl.Func], hl.Func, hl.RDom]:
    """Returns the grid, its three blurs, the output, and the domain of the scatter."""
    src = hl.ImageParam(hl.UInt(8), 2, "src")
    grey, grid, smooth = hl.Func("grey"), hl.Func("grid"), hl.Func("smooth")
    grey[x, y] = hl.i32(hl.BoundaryConditions.repeat_edge(src)[x, y])

    # Each pixel goes to its nearest cell. Channel 0 sums the values, and channel 1 counts them.
    near = hl.RDom([(-CELL // 2, CELL), (-CELL // 2, CELL)], "near")
    value = grey[x * CELL + near.x, y * CELL + near.y]
    grid[x, y, z, c] = hl.f32(0)
    grid[x, y, (value + BIN // 2) / BIN, c] += hl.f32(hl.select(c == 0, value, 1))

    blur_z = blurred("blur_z", grid, 0, 0, 1)
    blur_x = blurred("blur_x", blur_z, 1, 0, 0)
    blur_y = blurred("blur_y", blur_x, 0, 1, 0)

    def sliced(channel: int) -> hl.Expr:
        ends = [(i, j, k) for k in (0, 1) for j in (0, 1) for i in (0, 1)]
        values = [hl.Expr(blur_y[x / CELL + i, y / CELL + j, grey[x, y] / BIN + k, channel]) for i, j, k in ends]
        for weight in (hl.f32(x % CELL) / CELL, hl.f32(y % CELL) / CELL, hl.f32(grey[x, y] % BIN) / BIN):
            values = [hl.lerp(a, b, weight) for a, b in zip(values[::2], values[1::2], strict=True)]
        return values[0]

    # A pixel always counts towards its own slice, so the divisor is never zero.
    smooth[x, y] = hl.u8_sat(sliced(0) / sliced(1) + 0.5)
    return grid, [blur_z, blur_x, blur_y], smooth, near


def root() -> hl.Func:
    """One stage after another."""
    grid, blurs, smooth, _ = algorithm()
    for stage in (grid, *blurs):
        stage.compute_root()
    return smooth


def parallel() -> hl.Func:
    """Parallel rows of cells, each scattered just before its first blur."""
    grid, blurs, smooth, near = algorithm()
    for blur in blurs:
        blur.compute_root().reorder(c, x, z, y).parallel(y).vectorize(x, 8).unroll(c)
    grid.compute_at(blurs[0], y).vectorize(x, 8)
    grid.update().reorder(c, near.x, near.y, x, y).unroll(c)
    smooth.parallel(y).vectorize(x, 8)
    return smooth
