"""A 3x3 convolution with a signed mask, saturated to uint8."""

import numpy as np

import refhalide as hl

x, y, yo, yi = (hl.Var(name) for name in ("x", "y", "yo", "yi"))

# An emboss, in sixteenths. No flip or transpose leaves it the same, so a misplaced tap shows.
MASK = np.array([[-24, -16, 0], [-8, 16, 12], [0, 14, 22]], np.int8)


def algorithm() -> tuple[hl.Func, hl.Func]:
    """Returns the padded input and the output."""
    src = hl.ImageParam(hl.UInt(8), 2, "src")
    mask = hl.Buffer(MASK).copy()
    padded, convolved = hl.Func("padded"), hl.Func("convolved")
    padded[x, y] = hl.BoundaryConditions.repeat_edge(src)[x, y]
    # The positive weights sum to 64, so the total fits int16.
    taps = [hl.i16(padded[x + 1 - i, y + 1 - j]) * mask[hl.i32(i), hl.i32(j)] for j in range(3) for i in range(3)]
    convolved[x, y] = hl.u8_sat(sum(taps[1:], taps[0]) >> 4)
    return padded, convolved


def inline() -> hl.Func:
    """All nine taps at each point."""
    return algorithm()[1]


def hvx() -> hl.Func:
    """Parallel strips in vectors of 128, reading a padded copy whose rows are aligned."""
    padded, convolved = algorithm()
    convolved.split(y, yo, yi, 16).parallel(yo).vectorize(x, 128).unroll(yi, 2)
    padded.compute_at(convolved, yo).align_storage(x, 128).vectorize(x, 128, hl.TailStrategy.RoundUp)
    return convolved
