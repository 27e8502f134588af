"""The separable 3x3 blur of a uint16 image that several sections time: its schedules, and the same thing by hand."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

import refhalide as hl

Pixels = NDArray[np.uint16]
x, y, xo, yo, xi, yi = (hl.Var(name) for name in ("x", "y", "xo", "yo", "xi", "yi"))

SCHEDULES: dict[str, Callable[[hl.Func, hl.Func], object]] = {
    "inlined": lambda blur_x, blur_y: None,
    "root": lambda blur_x, blur_y: blur_x.compute_root(),
    "256x32 tiles": lambda blur_x, blur_y: (
        blur_y.tile(x, y, xo, yo, xi, yi, 256, 32).vectorize(xi, 8).parallel(yo),
        blur_x.compute_at(blur_y, xo).vectorize(x, 8),
    ),
    "sliding rows": lambda blur_x, blur_y: blur_x.store_root().compute_at(blur_y, y),
    "sliding strips": lambda blur_x, blur_y: (
        blur_y.split(y, yo, yi, 8).parallel(yo).vectorize(x, 8),
        blur_x.store_at(blur_y, yo).compute_at(blur_y, yi).vectorize(x, 8),
    ),
    "7x7 tiles": lambda blur_x, blur_y: (blur_y.tile(x, y, xo, yo, xi, yi, 7, 7), blur_x.compute_at(blur_y, xo)),
}


def noise(size: list[int]) -> Pixels:
    """An input with the border that an output of `size` reads. Three of its values sum without wrapping."""
    return np.random.default_rng(0).integers(1 << 14, size=(size[1] + 2, size[0] + 2), dtype=np.uint16)


def build(pixels: Pixels, schedule: str = "inlined") -> hl.Func:
    src = hl.Buffer(pixels)
    blur_x = hl.Func("blur_x")
    blur_y = hl.Func("blur_y")
    blur_x[x, y] = (src[x, y] + src[x + 1, y] + src[x + 2, y]) / 3
    blur_y[x, y] = (blur_x[x, y] + blur_x[x, y + 1] + blur_x[x, y + 2]) / 3
    SCHEDULES[schedule](blur_x, blur_y)
    return blur_y


def in_numpy(pixels: Pixels) -> Pixels:
    rows = (pixels[:, :-2] + pixels[:, 1:-1] + pixels[:, 2:]) // 3
    return np.asarray((rows[:-2] + rows[1:-1] + rows[2:]) // 3)
