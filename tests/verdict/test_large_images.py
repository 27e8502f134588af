"""conformance.check past the oracle's budget, which these tests lower so that small images count as large."""

import itertools
import json
from types import SimpleNamespace

import numpy as np
import pytest

import conformance
import oracle
import refhalide as hl
from conformance.backends.plain import plain_request
from conformance.verdict import reference
from conformance.verdict.sampling import visiting_order
from refhalide.execute import replay

x, y, xo, yo, xi, yi = (hl.Var(name) for name in ("x", "y", "xo", "yo", "xi", "yi"))
SIZE = [100, 70]


@pytest.fixture(autouse=True)
def small_budget(monkeypatch):
    monkeypatch.setattr(reference, "BUDGET", 10_000)


def stencil():
    g, out = hl.Func("g"), hl.Func("out")
    g[x, y] = x * 7 + y * y
    out[x, y] = g[x - 1, y] + g[x, y + 1]
    out.tile(x, y, xo, yo, xi, yi, 32, 16)
    g.compute_at(out, xo)
    return out


def histogram(extent, predicate=None):
    counts, out, r = hl.Func("counts"), hl.Func("out"), hl.RDom([(0, extent)])
    if predicate:
        r.where(predicate(r.x))
    counts[x] = 0
    counts[r.x % 7] += 1
    out[x, y] = counts[x % 7] + y
    counts.compute_root()
    return out


def result_of(f, *arguments, **options):
    return conformance.check(f, SIZE, *arguments, **options).results[0]


def order(f, size):
    request = f._request(size)
    return list(visiting_order(request, request.program.outputs[0]))


def wrong_at(point):
    def run(request, **options):
        replay(request)
        next(iter(request.outputs.values()))[-1].data[point] += 1
        return []

    return run


def backend_wrong_at(point):
    def run(job):
        wrong_at(point)(job._request)
        return [array.data.T for array in job._outputs]

    return SimpleNamespace(run=run)


def test_the_verdict_says_what_the_oracle_saw_and_is_the_same_each_time():
    result = result_of(stencil())
    seen, rest = result.oracle_points, result.plain_points
    assert (result.status, seen + rest, result.unchecked_points) == ("match", 7000, 0)
    assert 100 < seen < 1000
    assert f"saw {seen} of 7,000 points. The other {rest:,} were compared with the plain replay." in result.message
    assert result_of(stencil()) == result


def test_full_asks_the_oracle_everywhere():
    result = result_of(stencil(), full=True)
    assert (result.message, result.oracle_points) == ("out equals the oracle at all 7,000 points.", 7000)


def test_the_command_reports_the_sample_and_takes_full(cli):
    [sampled], [full] = (
        json.loads(cli("check", "blur:root", "--size", "50x40", "--json", *flag).stdout)["results"]
        for flag in ([], ["--full"])
    )
    assert 0 < sampled["oracle_points"] == 2000 - sampled["plain_points"] < 2000
    assert (full["oracle_points"], full["plain_points"]) == (2000, 0)


@pytest.mark.parametrize("position", [0, -1], ids=["inside the sample", "outside the sample"])
def test_one_wrong_pixel_is_caught(position):
    point = order(stencil(), SIZE)[position]
    result = result_of(stencil(), backend_wrong_at(point))
    assert (result.status, result.mismatches) == ("mismatch", 1)
    assert result.oracle_points < 7000
    assert f"out{point}: expected {oracle.value_at(stencil(), point)}," in result.message


@pytest.mark.parametrize(("backend", "status"), [("replay", "fault"), (backend_wrong_at((99, 69)), "mismatch")])
def test_a_plain_replay_that_contradicts_the_oracle_is_never_a_match(monkeypatch, backend, status):
    monkeypatch.setattr(reference, "replay", wrong_at((99, 69)))
    result = result_of(stencil(), backend)
    assert (result.status, result.plain_points) == (status, 0)
    assert "The plain replay disagrees with the oracle" in result.message


def test_the_order_starts_with_corners_seams_and_tails_and_covers_each_point_once():
    points = order(stencil(), SIZE)
    assert set(points[:4]) == {(0, 0), (99, 0), (0, 69), (99, 69)}
    xs, ys = map(set, zip(*points[:12], strict=True))
    assert xs >= {31, 32, 67, 68, 95, 96}
    assert ys >= {15, 16, 53, 54, 63, 64}
    assert sorted(points) == list(itertools.product(*map(range, SIZE)))


def test_a_costly_first_point_does_not_use_up_the_sample():
    assert result_of(histogram(3000)).oracle_points > 100


@pytest.mark.parametrize("predicate", [None, lambda r: r * r % 1000 == 1])
def test_the_budget_stops_the_oracle_within_a_point(predicate):
    result = result_of(histogram(10_000, predicate))
    assert (result.status, result.oracle_points, result.plain_points) == ("match", 0, 7000)
    assert "The oracle saw nothing" in result.message


def test_a_func_that_cannot_be_at_root_stays_inline():
    index = hl.Buffer(np.arange(100, dtype=np.int32))
    g, out = hl.Func("g"), hl.Func("out")
    g[x] = x * 3
    out[x, y] = g[index[x]] + y
    result = result_of(out)
    assert (result.status, result.unchecked_points) == ("match", 0)
    assert "leaves inlined Funcs inline" in result.message


def test_without_a_plain_replay_the_verdict_says_what_was_not_compared(monkeypatch):
    def refuse(request, **options):
        raise hl.HalideError("Too large.")

    monkeypatch.setattr(reference, "replay", refuse)
    result = result_of(stencil())
    assert (result.status, result.oracle_points + result.unchecked_points) == ("match", 7000)
    assert "were NOT compared.\nNo plain schedule could be replayed: Too large." in result.message
    assert result_of(histogram(10_000)).status == "unavailable"


def test_every_output_is_sampled_at_its_own_coordinates():
    f, g = hl.Func("f"), hl.Func("g")
    f[x, y] = (x + y, hl.exp(x / 100.0))
    g[x] = x * x
    buffers = [hl.Buffer(hl.Int(32), SIZE), hl.Buffer(hl.Float(32), SIZE), hl.Buffer(hl.Int(32), [9])]
    for buffer in buffers:
        buffer.set_min([-40, 5][: buffer.dimensions()])
    [result] = conformance.assert_conforms(hl.Pipeline([f, g]), buffers).results
    assert "f.1 agrees with the oracle at a sample" in result.message
    assert "g equals the oracle at all 9 points." in result.message


def test_the_plain_schedule_drops_rfactor_and_wrappers():
    g, total, r = hl.Func("g"), hl.Func("total"), hl.RDom([(0, 4), (0, 5)])
    g[x, y] = x + y
    total[x] = 0
    total[x] += g[r.x + x, r.y]
    total.update().rfactor(r.y, yo).compute_root()
    g.in_().compute_root()
    request = plain_request(total._request([3]))
    assert {name: each.stores for name, each in replay(request).funcs.items()} == {"g": 30, "total": 63}
    assert np.asarray(request.result).tolist() == [70, 90, 110]


@pytest.mark.parametrize("engine", ["batch", "step"])
def test_a_replay_can_be_asked_how_far_it_has_come(engine):
    x, f = hl.Var("x"), hl.Func("f")
    f[x] = x
    gauges, at_start = [], []
    replay(f._request([500]), engine=engine, follow=lambda gauge: (gauges.append(gauge), at_start.append(gauge())))
    assert at_start == [0]
    # Asked for by name, the stepping engine makes no survey, and so has no total.
    assert gauges[0]() == (engine == "batch")


def test_a_backend_gets_the_users_schedule_and_not_the_plain_one():
    f, scripts = stencil(), []
    right = np.asarray(f.realize(SIZE))
    result = result_of(f, SimpleNamespace(run=lambda job: scripts.append(job.script) or right))
    assert (result.status, result.plain_points > 0) == ("match", True)
    assert "compute_at" in scripts[0]
