"""A large run is never stepped whole to word a finding, nor computed to be counted."""

import numpy as np
import pytest

import refhalide as hl
from conformance.fuzz.generation.profiles import PROFILES
from conformance.fuzz.generation.requests import numbered_request
from conformance.verdict.reference import with_own_outputs
from refhalide.execute import Finding, replay, run

x, y = hl.Var("x"), hl.Var("y")
WIDTH, HEIGHT = 640, 400


@pytest.fixture(autouse=True)
def no_stepping(monkeypatch, request):
    if "counts" not in request.node.name:
        monkeypatch.setattr(run._Run, "step_by_step", lambda self: pytest.fail("it was stepped from its start"))


def scatter(site, schedule):
    f, r = hl.Func("f"), hl.RDom([(0, WIDTH), (0, HEIGHT)], "r")
    f[x, y] = x + y
    f[site(r)] += r.x
    schedule(f.update().allow_race_conditions(), r)
    return f._request([WIDTH, HEIGHT])


@pytest.mark.parametrize(
    ("site", "schedule", "says"),
    [
        (
            lambda r: (r.x, hl.min(r.y, HEIGHT - 2)),
            lambda s, r: s.parallel(r.y),
            r"f\(0, 398\), racing with iteration 398 .* = 399",
        ),
        (
            lambda r: (r.x / 2, r.y),
            lambda s, r: s.vectorize(r.x, 8),
            r"f\(0, 0\), racing with iteration 0 of the vectorized",
        ),
    ],
)
def test_a_race(site, schedule, says):
    with pytest.raises(Finding, match=says):
        replay(scatter(site, schedule), sanitize=True)


@pytest.mark.parametrize(
    ("site", "schedule"),
    [
        (lambda r: (r.x, (r.y * 7) % HEIGHT), lambda s, r: s.parallel(r.y)),
        # Each run of the loop touches the sites that the run before did.
        (lambda r: ((r.x * 7) % WIDTH, 0), lambda s, r: s.parallel(r.x)),
    ],
)
def test_races_that_are_allowed_and_do_not_happen(site, schedule):
    request = scatter(site, schedule)
    replay(request, sanitize=True)
    assert request.arrays[0].data.sum() == np.add.outer(range(WIDTH), range(HEIGHT)).sum() + HEIGHT * sum(range(WIDTH))


@pytest.mark.parametrize(
    ("value", "says"),
    [
        (lambda bad: hl.unsafe_promise_clamped(hl.select(bad, 9, 1), 0, 5), r"g\(77, 300\).* the value is 9"),
        (lambda bad: hl.require(hl.logical_not(bad), 1, "at", x, y), "Requirement failed: at 77 300"),
    ],
)
def test_a_fault_in_one_tile(value, says):
    f, g, xi, yi = hl.Func("f"), hl.Func("g"), hl.Var("xi"), hl.Var("yi")
    g[x, y] = value((x == 77) & (y == 300))
    f[x, y] = g[x, y] + g[x, y]
    f.tile(x, y, xi, yi, 16, 8)
    g.compute_at(f, x)
    with pytest.raises(hl.HalideError, match=says):
        replay(f._request([WIDTH, HEIGHT]), sanitize=True)


def test_a_large_convolution_is_counted():
    f, c, r = hl.Func("f"), hl.Var("c"), hl.RDom([(0, 128), (0, 3), (0, 3)])
    src = hl.Buffer(np.zeros((202, 302, 128), np.float32), "src")
    f[c, x, y] = 0.0
    f[c, x, y] += src[r.x, x + r.y, y + r.z]
    f.update().vectorize(x, 8, hl.TailStrategy.GuardWithIf)
    counted = replay(f._request([128, 300, 200]), engine="count")
    assert (counted.engine, counted.inputs["src"]) == ("count", 128 * 300 * 200 * 128 * 9)


@pytest.mark.parametrize("profile", ["loops", "any"])
def test_counts_equal_those_of_a_run(profile, monkeypatch):
    monkeypatch.setattr(run, "_MOST_POINTS_RUN_TO_COUNT", 0)
    counted = 0
    for number in range(30):
        request = numbered_request(PROFILES[profile], 11, number)
        try:
            ran = replay(with_own_outputs(request), measure=True, engine="batch")
        except hl.HalideError:
            continue
        found = replay(request, measure=True, engine="count")
        assert (found.funcs, found.inputs) == (ran.funcs, ran.inputs), number
        counted += found.engine == "count"
    assert counted > 15
