"""A camera pipeline on a simulated sensor: hot pixels, demosaic, colour correction and a tone curve."""

import numpy as np

import refhalide as hl

x, y, c, yo, yi = (hl.Var(name) for name in ("x", "y", "c", "yo", "yi"))

WHITE = 1023
# The inverse of the sensor's crosstalk, in 256ths.
CORRECTION = ((358, -51, -51), (-51, 358, -51), (-51, -51, 358))
# The sRGB curve. It is a table, since each implementation rounds pow in its own way.
_LIGHT = np.linspace(0, 1, WHITE + 1)
CURVE = np.rint(255 * np.where(_LIGHT <= 0.0031308, 12.92 * _LIGHT, 1.055 * _LIGHT ** (1 / 2.4) - 0.055))


def sensor(src: hl.ImageParam) -> hl.Func:
    """What a 10-bit RGGB sensor would record of the scene, with crosstalk and one site in 499 stuck at white."""
    scene = hl.BoundaryConditions.repeat_edge(src)
    light = hl.Func("light")
    raw = hl.Func("raw")
    light[x, y, c] = hl.i32(scene[x, y, c]) * scene[x, y, c] / 64
    seen = (5 * light[x, y, x % 2 + y % 2] + light[x, y, 0] + light[x, y, 1] + light[x, y, 2]) / 8
    raw[x, y] = hl.i16(hl.select((x * 37 + y * 101) % 499 == 0, WHITE, seen))
    return raw


def demosaic(f: hl.Func) -> list[hl.Expr]:
    """Red, green and blue by gradient-corrected linear interpolation. The weights are sixteenths."""
    own = hl.i32(f[x, y])
    across1, across2 = (f[x - i, y] + f[x + i, y] for i in (1, 2))
    down1, down2 = (f[x, y - j] + f[x, y + j] for j in (1, 2))
    corners = f[x - 1, y - 1] + f[x + 1, y - 1] + f[x - 1, y + 1] + f[x + 1, y + 1]
    green = (8 * own + 4 * (across1 + down1) - 2 * (across2 + down2)) >> 4
    from_row = (10 * own + 8 * across1 - 2 * (across2 + corners) + down2) >> 4
    from_column = (10 * own + 8 * down1 - 2 * (down2 + corners) + across2) >> 4
    from_corners = (12 * own + 4 * corners - 3 * (across2 + down2)) >> 4
    site = x % 2 + 2 * (y % 2)
    return [
        hl.mux(site, [own, from_row, from_column, from_corners]),
        hl.mux(site, [green, own, own, green]),
        hl.mux(site, [from_corners, from_column, from_row, own]),
    ]


def algorithm() -> tuple[hl.Func, hl.Func, hl.Func, hl.Func]:
    """Returns the sensor's data, that without hot pixels, the demosaicked colours, and the output."""
    raw = sensor(hl.ImageParam(hl.UInt(8), 3, "src"))
    mended, rgb, photo = hl.Func("mended"), hl.Func("rgb"), hl.Func("photo")
    # No site may outshine all four of the nearest that share its filter.
    mended[x, y] = hl.min(raw[x, y], hl.max(raw[x - 2, y], raw[x + 2, y], raw[x, y - 2], raw[x, y + 2]))
    rgb[x, y] = tuple(demosaic(mended))
    corrected = [(r * rgb[x, y][0] + g * rgb[x, y][1] + b * rgb[x, y][2]) >> 8 for r, g, b in CORRECTION]
    photo[x, y, c] = hl.Buffer(CURVE.astype(np.uint8)).copy()[hl.clamp(hl.mux(c, corrected), 0, WHITE)]
    return raw, mended, rgb, photo


def root() -> hl.Func:
    """One stage after another."""
    *stages, photo = algorithm()
    for stage in stages:
        stage.compute_root()
    return photo


def strips() -> hl.Func:
    """Parallel strips of 32 rows with two sliding windows, writing the three channels together."""
    raw, mended, rgb, photo = algorithm()
    photo.bound(c, 0, 3).reorder(c, x, y).unroll(c).split(y, yo, yi, 32).parallel(yo).vectorize(x, 16)
    rgb.compute_at(photo, yi).vectorize(x, 16)
    for stage in (raw, mended):
        stage.store_at(photo, yo).compute_at(photo, yi).vectorize(x, 16)
    return photo
