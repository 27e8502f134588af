"""Histogram equalisation: a scatter, a scan and a gather."""

import refhalide as hl

x, y, level, row = (hl.Var(name) for name in ("x", "y", "level", "row"))


def algorithm() -> tuple[hl.Func, hl.Func, hl.Func, hl.RDom]:
    """Returns the histogram, its running sum, the output, and the domain of the pixels."""
    src = hl.ImageParam(hl.UInt(8), 2, "src")
    histogram, cumulative, equalized = hl.Func("histogram"), hl.Func("cumulative"), hl.Func("equalized")

    pixel = hl.RDom([(src.left(), src.width()), (src.top(), src.height())], "pixel")
    histogram[level] = 0
    histogram[hl.i32(src[pixel.x, pixel.y])] += 1

    step = hl.RDom([(1, 255)], "step")
    cumulative[level] = histogram[level]
    cumulative[step.x] += cumulative[step.x - 1]

    # In 64 bits, because 255 times the count overflows int32 past 8 megapixels.
    rank = hl.i64(cumulative[hl.i32(hl.BoundaryConditions.repeat_edge(src)[x, y])])
    equalized[x, y] = hl.u8(rank * 255 / (src.width() * src.height()))
    return histogram, cumulative, equalized, pixel


def root() -> hl.Func:
    """One stage after another."""
    histogram, cumulative, equalized, _ = algorithm()
    histogram.compute_root()
    cumulative.compute_root()
    return equalized


def parallel() -> hl.Func:
    """A histogram of each row in parallel, then their sum."""
    histogram, cumulative, equalized, pixel = algorithm()
    histogram.compute_root().update().rfactor(pixel.y, row).compute_root().update().parallel(row)
    cumulative.compute_root()
    equalized.parallel(y).vectorize(x, 8)
    return equalized
