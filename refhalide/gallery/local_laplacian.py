"""Detail enhancement without halos: the fast local Laplacian filter, on pyramids of 8 levels."""

import numpy as np

import refhalide as hl

x, y, k, yo, yi = (hl.Var(name) for name in ("x", "y", "k", "yo", "yi"))

LEVELS, SAMPLES = 8, 8
SPACING = 255 / (SAMPLES - 1)
# Row k doubles small differences from the grey level k * SPACING, and leaves edges alone.
# It is a table, since each implementation rounds exp in its own way.
_OFFSETS = np.arange(256) - SPACING * np.arange(SAMPLES)[:, None]
REMAP = (np.arange(256) + _OFFSETS * np.exp(-((_OFFSETS / SPACING) ** 2) / 2)).astype(np.float32)


def edged(f: hl.Func, level: int, src: hl.ImageParam) -> hl.Func:
    """Each level repeats its own edge. Padding only the input would take a margin of hundreds of pixels."""
    # Not repeat_edge, for which Halide would compile every loop of every level three times.
    inside = [hl.clamp(place, 0, (extent - 1) / 2**level) for place, extent in ((x, src.width()), (y, src.height()))]
    clamped = hl.Func(f"edged{level}")
    rest = [k] if f.dimensions() == 3 else []
    clamped[x, y, *rest] = f[*inside, *rest]
    return clamped


def gaussian_pyramid(name: str, base: hl.Func, src: hl.ImageParam, *rest: hl.Var) -> tuple[list[hl.Func], ...]:
    """Returns the levels, and the vertical pass that leads to each but the first."""

    def binomial(taps: list[hl.FuncRef]) -> hl.Expr:
        a, b, c, d, e = map(hl.Expr, taps)
        return (a + e + 4 * (b + d) + 6 * c) / 16

    levels = [base]
    passes = []
    for level in range(1, LEVELS):
        fine = edged(levels[-1], level - 1, src)
        down, coarse = hl.Func(f"{name}_down{level}"), hl.Func(f"{name}{level}")
        down[x, y, *rest] = binomial([fine[x, 2 * y + j, *rest] for j in range(-2, 3)])
        coarse[x, y, *rest] = binomial([down[2 * x + i, y, *rest] for i in range(-2, 3)])
        levels.append(coarse)
        passes.append(down)
    return levels, passes


def expanded(coarse: hl.Func, *rest: hl.Expr) -> hl.Expr:
    """The same binomial kernel between the samples: (1, 6, 1) / 8 at even places, and (0, 4, 4) / 8 at odd ones."""

    def between(place: hl.Var, taps: list[hl.Expr]) -> hl.Expr:
        a, b, c = taps
        even = hl.f32(1 - place % 2)
        return (even * a + (4 + 2 * even) * b + (4 - 3 * even) * c) / 8

    rows = [[hl.Expr(coarse[x / 2 + i, y / 2 + j, *rest]) for i in (-1, 0, 1)] for j in (-1, 0, 1)]
    return between(y, [between(x, row) for row in rows])


def algorithm() -> tuple[list[tuple[hl.Func, hl.Func]], list[hl.Func], hl.Func]:
    """Returns the two passes of each downsampling, the collapsed levels, and the output."""
    src = hl.ImageParam(hl.UInt(8), 2, "src")
    pixel = src[hl.clamp(x, 0, src.width() - 1), hl.clamp(y, 0, src.height() - 1)]
    grey, variants, enhanced = hl.Func("grey"), hl.Func("variants"), hl.Func("enhanced")
    grey[x, y] = hl.f32(pixel)
    variants[x, y, k] = hl.Buffer(REMAP).copy()[hl.i32(pixel), k]
    guide, guide_passes = gaussian_pyramid("guide", grey, src)
    remapped, remapped_passes = gaussian_pyramid("remapped", variants, src, k)

    collapsed = [guide[-1]]
    for level in reversed(range(LEVELS - 1)):
        # Each coefficient is interpolated from the two variants that are centred nearest to the guide's value.
        place = guide[level][x, y] * (SAMPLES - 1) / 255
        below = hl.clamp(hl.i32(place), 0, SAMPLES - 2)
        coarse = edged(remapped[level + 1], level + 1, src)
        low, high = (remapped[level][x, y, each] - expanded(coarse, each) for each in (below, below + 1))
        result = hl.Func(f"collapsed{level}")
        result[x, y] = expanded(edged(collapsed[-1], level + 1, src)) + hl.lerp(low, high, place - below)
        collapsed.append(result)
    enhanced[x, y] = hl.u8_sat(collapsed[-1][x, y] + 0.5)
    reductions = list(zip(guide_passes + remapped_passes, guide[1:] + remapped[1:], strict=True))
    return reductions, collapsed[1:-1], enhanced


def root() -> hl.Func:
    """Each level but the finest in a buffer of its own."""
    reductions, collapsed, enhanced = algorithm()
    for down, coarse in reductions:
        down.compute_root()
        coarse.compute_root()
    for level in collapsed:
        level.compute_root()
    return enhanced


def strips() -> hl.Func:
    """Vectorised parallel strips, with vertical passes by the row and the last two levels collapsed together."""
    reductions, collapsed, enhanced = algorithm()
    for down, coarse in reductions:
        coarse.compute_root().parallel(y).vectorize(x, 8, hl.TailStrategy.GuardWithIf)
        down.compute_at(coarse, y).vectorize(x, 8, hl.TailStrategy.GuardWithIf)
    for level in collapsed[:-1]:
        level.compute_root()
    enhanced.split(y, yo, yi, 32, hl.TailStrategy.GuardWithIf).parallel(yo).vectorize(x, 8)
    collapsed[-1].compute_at(enhanced, yo).vectorize(x, 8)
    return enhanced
