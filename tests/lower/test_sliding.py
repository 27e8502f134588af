"""Sliding windows and storage folding. In a story, square brackets hold one production of f."""

import re

import numpy as np
import pytest
from engines import sanitized
from scripted import Refused, load, lowered

import refhalide as hl
from refhalide.execute import replay

SLIDE = "; f.store_root().compute_at(g, x)"
TAPS = "f[x] = x * x; g[x] = f[x - 1] + f[x] + f[x + 1]"
BY_TILE = "; f.store_root().compute_at(g, xo)"


def reading(expression):
    return f"f[x] = x * x; g[x] = {expression}{SLIDE}"


# The last column is the number of elements allocated for f.
WINDOWS = {
    "base": (TAPS + SLIDE, 2, "[-1] [0] [1] g0 [2] g1", 4),
    "downwards": (reading("f[-x - 1] + f[-x + 1]"), 2, "[1] [0] [-1] g0 [-2] g1", 4),
    "downsampling": (reading("f[2 * x] + f[2 * x + 2]"), 2, "[0] [1 2] g0 [3 4] g1", 4),
    "no overlap": (reading("f[2 * x] + f[2 * x + 1]"), 2, "[0 1] g0 [2 3] g1", 2),
    "upsampling": (reading("f[x / 2] + f[x / 2 + 1]"), 3, "[0 1] g0 [] g1 [2] g2", 2),
    "standing still": (reading("f[x % 4] + f[x % 4 + 1]"), 2, "[0 1 2 3 4] g0 [] g1", 5),
    "clamped": (reading("f[hl.clamp(x - 1, 0, 9)] + f[hl.clamp(x + 1, 0, 9)]"), 2, "[0 1] g0 [2] g1", 3),
    "param width": (reading("f[x] + f[x + param(2)]"), 3, "[0] [1] [2] g0 [3] g1 [4] g2", 5),
    "param width in a range": (
        "q = param(2); q.set_range(0, 3); " + reading("f[x] + f[x + q]"),
        3,
        "[0] [1] [2] g0 [3] g1 [4] g2",
        5,
    ),
    "param direction": ("q = param(1); " + reading("f[x * q] + f[x * q + 2]"), 2, "[0 1 2] g0 [1 2 3] g1", 4),
    "pure update": (TAPS.replace(";", "; f[x] += 1;") + SLIDE, 1, "[-1 -1] [0 0] [1 1] g0", 3),
    "scattering update": ("f[x] = x; f[0] = 5; g[x] = f[x] + f[x + 1]" + SLIDE, 2, "[0 1 0] g0 [1 2 0] g1", 3),
    "rounded tiles": (
        TAPS + "; g.split(x, xo, xi, 4, RoundUp)" + BY_TILE,
        8,
        "[-1 0] [1 2 3 4] g0 g1 g2 g3 [5 6 7 8] g4 g5 g6 g7",
        8,
    ),
    "shifted tiles": (
        TAPS + "; g.split(x, xo, xi, 4)" + BY_TILE,
        8,
        "[-1 0 1 2 3 4] g0 g1 g2 g3 [5 6 7 8] g4 g5 g6 g7",
        10,
    ),
    "shifted tail": (TAPS + "; g.split(x, xo, xi, 4)" + BY_TILE, 6, "[-1 0 1 2 3 4] g0 g1 g2 g3 [5 6] g2 g3 g4 g5", 8),
    "guarded tail": (
        TAPS + "; g.split(x, xo, xi, 4, GuardWithIf)" + BY_TILE,
        7,
        "[-1 0 1 2 3 4] g0 g1 g2 g3 [5 6 7] g4 g5 g6",
        9,
    ),
    "bounded tiles": (
        TAPS + "; g.bound(x, 0, 8).split(x, xo, xi, 4)" + BY_TILE,
        8,
        "[-1 0] [1 2 3 4] g0 g1 g2 g3 [5 6 7 8] g4 g5 g6 g7",
        8,
    ),
    "inner loop": (
        TAPS + "; g.split(x, xo, xi, 2); f.store_root().compute_at(g, xi)",
        4,
        "[-1 0 1] g0 [0 1 2] g1 [2 3] g2 [3 4] g3",
        6,
    ),
    "vector consumer": (
        TAPS + "; g.vectorize(x, 4, RoundUp)" + SLIDE,
        8,
        "[-1 0] [1 2 3 4] g<0 1 2 3> [5 6 7 8] g<4 5 6 7>",
        10,
    ),
    "split producer": (TAPS + SLIDE + ".split(x, xo, xi, 2)", 1, "[-2 -1] [-1 0] [0 1] g0", 4),
    "in each task": (
        TAPS + "; g.split(x, xo, xi, 2).parallel(xo); f.store_at(g, xo).compute_at(g, xi)",
        4,
        "[-1] [0] [1] g0 [2] g1 [1] [2] [3] g2 [4] g3",
        4,
    ),
    "chain": (
        "p[x] = x * x; f[x] = p[x - 1] + p[x + 1]; g[x] = f[x - 1] + f[x + 1]; p.store_root().compute_at(g, x)" + SLIDE,
        1,
        "p-2 p-1 p0 [-1] p1 [0] p2 [1] g0",
        4,
    ),
    "hoisted": (TAPS + "; f.hoist_storage_root().compute_at(g, x)", 2, "[-1 0 1] g0 [0 1 2] g1", 3),
}


@pytest.mark.parametrize("name", WINDOWS)
def test_the_order_of_a_window(engine, name):
    script, extent, story, _ = WINDOWS[name]
    assert engine.run(script, [extent]).story() == story


@pytest.mark.parametrize("name", WINDOWS)
def test_the_size_of_a_window(name):
    script, extent, _, elements = WINDOWS[name]
    assert sanitized(script, [extent])["f"].allocation == (elements,)


@pytest.mark.parametrize("name", WINDOWS)
def test_halide_folds_the_same_windows(real, name):
    script, extent, _, elements = WINDOWS[name]
    size = re.search(r"allocate f\[int32 \* (.*)\]", real.call(lowered, script))[1]
    if size.isdigit():
        assert int(size) == elements
    else:
        assert sanitized(script, [extent])["f"].folds == {}


def test_the_first_func_of_a_chain_is_not_folded():
    assert sanitized(WINDOWS["chain"][0], [8])["p"].allocation == (12,)


def test_a_window_slides_over_two_loops(engine):
    script = "f[x, y] = x * y; g[x, y] = f[x, y] + f[x + 1, y + 1]" + SLIDE
    assert sorted(engine.run(script, [10, 3]).stores("f").split()) == sorted(
        f"{x},{y}" for x in range(11) for y in range(4)
    )
    assert sanitized(script, [10, 3])["f"].allocation == (11, 2)


def test_a_window_that_moves_in_two_dimensions_folds_but_does_not_slide(engine):
    script = "f[x, y] = x * y; g[x, y] = f[x + y, y] + f[x + y + 1, y + 1]; f.store_root().compute_at(g, y)"
    assert engine.run(script, [1, 2]).story() == "[0,0 1,0 0,1 1,1] g0,0 [1,1 2,1 1,2 2,2] g0,1"
    assert sanitized(script, [1, 4])["f"].folds == {"y": 2}


@pytest.mark.parametrize(("window", "elements"), [(1, 1), (2, 2), (4, 4), (5, 8), (1024, 1024), (1025, 1026)])
def test_the_automatic_fold_is_a_power_of_two(window, elements):
    assert sanitized(reading(f"f[x] + f[x + {window - 1}]"), [2])["f"].allocation == (elements,)


@pytest.mark.parametrize(
    ("script", "elements"),
    [
        (TAPS + SLIDE + ".store_in(hl.MemoryType.Register)", 3),
        (TAPS + SLIDE + ".fold_storage(x, 3)", 3),
        (TAPS + SLIDE + ".fold_storage(x, param(5))", 5),
        (TAPS + "; f.compute_root().fold_storage(x, 2)", 10),
        (reading("f[x % 4] + f[x % 4 + 1]") + ".fold_storage(x, 2)", 5),
    ],
)
def test_chosen_folds(script, elements):
    assert sanitized(script, [8])["f"].allocation == (elements,)


def test_a_fold_is_traced_at_its_unfolded_size(engine):
    assert engine.run(TAPS + SLIDE, [3]).allocated("f") == "-1..3"


def test_a_fold_of_unknown_direction_is_checked_as_it_runs(engine):
    script = reading("f[x * q] + f[x * q + 1]") + ".fold_storage(x, 2)"
    assert engine.run("q = param(1); " + script, [3]).values == [1, 5, 13]
    with pytest.raises(Refused, match="fold"):
        engine.run("q = param(-1); " + script, [3])


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("base", "slides to higher x over g.x. The loop starts 2 iterations early"),
        ("downwards", "slides to lower x"),
        ("upsampling", "first iteration computes the whole window"),
        ("no overlap", "does not overlap"),
        ("param direction", "cannot be proved to move one way"),
        ("scattering update", "f.update(0) does not store at x"),
        ("vector consumer", "not folded in x over g.x: vectors"),
    ],
)
def test_the_notes_say_why(name, said):
    script, extent, _, _ = WINDOWS[name]
    (notes,) = replay(load(script)["g"]._request([extent])).notes.values()
    assert said in " ".join(notes)


BLUR = """
    inp = buffer(np.random.default_rng(0).integers(0, 256, ({1} + 2, {0} + 2)), "f4")
    f[x, y] = (inp[x, y] + inp[x + 1, y] + inp[x + 2, y]) / 3
    g[x, y] = (f[x, y] + f[x, y + 1] + f[x, y + 2]) / 3
"""


def test_a_tiled_blur_recomputes_two_rows_of_each_tile():
    schedule = "g.tile(x, y, xo, yo, xi, yi, 256, 32).vectorize(xi, 32); f.compute_at(g, xo).vectorize(x, 32)"
    f = sanitized(f"{BLUR.format(256, 64)}    {schedule}", [256, 64])["f"]
    assert (f.allocation, f.peak_bytes) == ((256, 34), 34 * 1024)
    assert f.stores / (256 * 64) == 1.0625


def test_a_sliding_blur_keeps_four_rows_and_computes_each_point_once():
    f = sanitized(f"{BLUR.format(32, 16)}    f.store_root().compute_at(g, y)", [32, 16])["f"]
    assert (f.allocation, f.folds) == ((32, 4), {"y": 4})
    assert f.stores == f.needed == 32 * 18


@pytest.mark.parametrize("lead", [0, 3], ids=["same rows", "the partner starts earlier"])
def test_a_window_under_one_side_of_a_shared_loop_is_filled(lead):
    x, y = hl.Var("x"), hl.Var("y")
    g, h, f, out = hl.funcs("g h f out")
    g[x, y] = x + 10 * y
    h[x, y] = g[x, y - 2] + g[x, y]
    f[x, y] = y
    out[x, y] = h[x, y] + f[x, y - lead]
    h.compute_root()
    f.compute_root().compute_with(h, y)
    g.compute_at(h, x).store_root()
    rows, columns = np.mgrid[:4, :3]
    np.testing.assert_array_equal(np.asarray(out.realize([3, 4])), 2 * columns + 21 * rows - 20 - lead)


def test_a_tail_in_one_dimension_does_not_spoil_what_is_kept_in_another():
    x, y, xo, xi = hl.vars("x y xo xi")
    h, f, p, out = hl.funcs("h f p out")
    h[x, y] = x + 10 * y
    f[x, y] = 2
    f[x, y] = h[x, y]
    p[x, y] = f[x, y / 2]
    out[x, y] = p[x, y]
    out.split(x, xo, xi, 2)
    p.compute_at(out, xo).store_root().split(x, xo, xi, 2)
    f.compute_at(p, xo).store_root()
    h.compute_at(out, xo)
    assert np.asarray(out.realize([3, 3])).tolist() == [[0, 1, 2], [0, 1, 2], [10, 11, 12]]


def test_a_window_beneath_one_that_slides_over_a_loop_of_one_iteration():
    x, y, yo, yi = hl.vars("x y yo yi")
    h, p, f, g, out = hl.funcs("h p f g out")
    h[x, y] = x + 10 * y
    p[x, y] = 2
    p[x, y] = h[x, y]
    f[x, y] = p[x, y]
    g[x, y] = f[x, y]
    out[x, y] = g[x, y]
    g.compute_at(out, x)
    f.compute_at(g, y).store_at(out, y).split(y, yo, yi, 2, hl.TailStrategy.GuardWithIf)
    p.update().split(y, yo, yi, 2)
    h.compute_at(p, yo).store_root()
    assert np.asarray(out.realize([2, 3])).tolist() == [[0, 1], [10, 11], [20, 21]]


def test_no_window_slides_through_a_memoized_consumer():
    x, xo, xi = hl.vars("x xo xi")
    f, g, out = hl.funcs("f g out")
    r, ro, ri = hl.RDom([(0, 3)], "r"), hl.RVar("ro"), hl.RVar("ri")
    f[x] = x + 10
    g[x] = f[x]
    out[x] = 0
    out[x] += g[r.x - 1] + g[r.x]
    out.update().split(r.x, ro, ri, 2)
    g.compute_at(out, ri).memoize().split(x, xo, xi, 2)
    f.compute_at(g, xo).store_at(out, ro)
    assert np.asarray(out.realize([1])).tolist() == [19 + 21 + 23]
