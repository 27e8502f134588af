"""A [1 2 1] blur down the columns, with three ways of getting its rows to a Hexagon DSP."""

import refhalide as hl

x, y, band, strip, row = hl.vars("x y band strip row")


def algorithm() -> tuple[hl.Func, hl.Func]:
    """Returns the copy of the input, and the output, split into bands and strips."""
    src = hl.ImageParam(hl.UInt(8), 2, "src")
    staged, soft = hl.funcs("staged soft")
    # DMA can only copy, so the boundary condition comes after it.
    staged[x, y] = src[x, y]
    edged = hl.BoundaryConditions.repeat_edge(staged, [(src.dim(d).min(), src.dim(d).extent()) for d in range(2)])
    soft[x, y] = hl.u8((hl.u16(edged[x, y - 1]) + 2 * hl.u16(edged[x, y]) + edged[x, y + 1] + 2) >> 2)
    soft.split(y, band, y, 128, hl.TailStrategy.GuardWithIf).split(y, strip, row, 16).parallel(band)
    soft.vectorize(x, 128, hl.TailStrategy.GuardWithIf)
    return staged, soft


def in_vtcm() -> tuple[hl.Func, hl.Func]:
    staged, soft = algorithm()
    staged.compute_at(soft, strip).store_in(hl.MemoryType.VTCM).align_storage(x, 128)
    staged.vectorize(x, 128, hl.TailStrategy.GuardWithIf)
    return staged, soft


def direct() -> hl.Func:
    """Straight from memory, in parallel bands of 128 rows."""
    return algorithm()[1]


def vtcm() -> hl.Func:
    """Each thread copies a strip of 16 rows and its halo into VTCM, and then computes it."""
    return in_vtcm()[1]


def dma() -> hl.Func:
    """DMA fills one of two strips in VTCM while the thread computes from the other."""
    staged, soft = in_vtcm()
    staged.hexagon_user_dma().async_().hoist_storage(soft, band).ring_buffer(2)
    return soft
