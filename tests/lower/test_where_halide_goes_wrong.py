"""Schedules whose tails and windows combine so that the obvious lowering, and often Halide's, gives wrong values."""

import numpy as np
import pytest

import refhalide as hl
from refhalide.execute import replay

x, y, xo, xi, xoo, xoi, xio, xii, yo, yi = hl.vars("x y xo xi xoo xoi xio xii yo yi")
T = hl.TailStrategy


def masked_tile_shifted_onto_a_good_one(a, b, c, out):
    a.compute_root().split(x, xo, xi, 2, T.RoundUpAndBlend).split(xo, xoo, xoi, 4, T.PredicateLoads)
    a.split(xi, xio, xii, 4)


def masked_tile_beyond_a_shifted_one(a, b, c, out):
    a.compute_root().split(x, xo, xi, 3).split(xo, xoo, xoi, 4, T.PredicateLoads)


def window_inside_a_func_that_warm_up_does_not_need(a, b, c, out):
    c.compute_at(out, x).split(x, xo, xi, 2, T.PredicateLoads)
    b.store_root().compute_at(c, xo)


def window_pulled_ahead_of_its_producer(a, b, c, out):
    c.compute_at(out, y).split(y, yo, yi, 6, T.RoundUpAndBlend)
    b.store_root().compute_at(c, yo)
    a.compute_at(out, y)


def gaps_to_fill_around_another_window(a, b, c, out):
    out.split(x, xo, xi, 8).split(xi, xio, xii, 2).reorder(xii, xo, xio)
    c.store_at(out, xio).compute_at(out, xo).split(x, xo, xi, 4, T.PredicateLoads)
    b.store_root().compute_at(c, xi)


@pytest.mark.parametrize("engine", ["step", "batch"])
@pytest.mark.parametrize("size", [[1, 1], [13, 7]])
@pytest.mark.parametrize(
    "schedule",
    [
        masked_tile_shifted_onto_a_good_one,
        masked_tile_beyond_a_shifted_one,
        window_inside_a_func_that_warm_up_does_not_need,
        window_pulled_ahead_of_its_producer,
        gaps_to_fill_around_another_window,
    ],
)
def test_the_right_values(schedule, size, engine):
    pixels = np.random.default_rng(0).integers(1, 1000, (128, 128), np.int32)
    source = hl.Buffer(pixels)
    source.set_min([-64, -64])
    a, b, c, out = hl.funcs("a b c out")
    a[x, y] = source[x, y] * 3
    b[x, y] = a[x, y] + 1
    c[x, y] = b[x, y] * 5
    out[x, y] = c[x, y] - 2
    schedule(a, b, c, out)
    request = out._request(size)
    replay(request, sanitize=True, engine=engine)
    expected = (pixels[64 : 64 + size[1], 64 : 64 + size[0]] * 3 + 1) * 5 - 2
    np.testing.assert_array_equal(request.result, expected)
