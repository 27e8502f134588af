"""conformance.check compares every point with the oracle, or gives no verdict."""

import json
from types import SimpleNamespace

import numpy as np
import pytest

import conformance
import refhalide as hl
from conformance.backends.plain import plain_request
from conformance.verdict import reference
from refhalide import gallery
from refhalide.execute import replay

x, y, xo, yo, xi, yi = (hl.Var(name) for name in ("x", "y", "xo", "yo", "xi", "yi"))
FRAME = [1920, 1080]


def stencil():
    g, out = hl.Func("g"), hl.Func("out")
    g[x, y] = x * 7 + y * y
    out[x, y] = g[x - 1, y] + g[x, y + 1]
    out.tile(x, y, xo, yo, xi, yi, 32, 16)
    g.compute_at(out, xo)
    return out


def stencil_in_numpy():
    rows, columns = np.mgrid[: FRAME[1], : FRAME[0]].astype(np.int32)
    return 14 * columns - 7 + rows**2 + (rows + 1) ** 2


@pytest.mark.parametrize("full", [False, True])
def test_every_point_of_a_frame_is_compared(full):
    [result] = conformance.check(stencil(), FRAME, stencil_in_numpy, full=full).results
    assert result.message == "out equals the oracle at all 2,073,600 points."
    assert (result.oracle_points, result.plain_points, result.unchecked_points) == (2073600, 0, 0)


@pytest.mark.parametrize("name", gallery.SCHEDULES)
def test_the_oracle_sees_all_of_each_gallery_pipeline(cli, name):
    data = json.loads(cli("check", name, "--json").stdout)
    [result] = data["results"]
    assert (result["status"], result["oracle_points"]) == ("match", np.prod(data["size"]))


def test_one_wrong_pixel_in_a_frame_is_caught():
    wrong = stencil_in_numpy()
    wrong[777, 1234] += 1
    [result] = conformance.check(stencil(), FRAME, lambda: wrong).results
    assert (result.status, result.mismatches) == ("mismatch", 1)
    assert f"out(1234, 777): expected {wrong[777, 1234] - 1}," in result.message


def test_one_undefined_pixel_in_a_frame_is_not_blamed_on_the_backend():
    f = hl.Func("f")
    f[x, y] = hl.select((x == 1234) & (y == 777), 2**31 - 1, 0) + 1
    with pytest.raises(hl.UndefinedError, match=r"f\(1234, 777\) is undefined") as caught:
        conformance.check(f, FRAME, lambda: np.ones(FRAME[::-1], np.int32))
    assert caught.value.source.text.startswith("f[x, y] = hl.select")


def test_a_pipeline_that_our_lowering_refuses_is_still_judged():
    pixels = np.random.default_rng(0).integers(256, size=(300, 400), dtype=np.int32)
    g, out = hl.Func("g"), hl.Func("out")
    g[x] = x * 3
    out[x, y] = g[hl.Buffer(pixels)[x, y] * 100_000]
    g.compute_root()
    replayed, ported = conformance.check(out, [400, 300], ["replay", lambda: pixels * 300_000]).results
    assert (replayed.status, ported.status, ported.oracle_points) == ("refused", "match", 120_000)


def test_an_oracle_that_is_out_of_memory_gives_no_verdict(monkeypatch):
    g, total, r = hl.Func("g"), hl.Func("total"), hl.RDom([(0, 1000), (0, 1000)])
    g[x, y] = hl.u32(x + y)
    total[x] = hl.sum(g[r.x, r.y]) + hl.u32(x)
    monkeypatch.setenv("REFHALIDE_MEMORY_MB", "1")
    [result] = conformance.check(total, [3]).results
    assert (result.status, result.oracle_points) == ("unavailable", 0)
    assert "1,000,000 points of g" in result.message
    assert "REFHALIDE_MEMORY_MB" in result.message


def test_an_oracle_that_is_out_of_time_gives_no_verdict_unless_it_is_full(monkeypatch):
    monkeypatch.setattr(reference, "TIMEOUT_SECONDS", 0)
    [result] = conformance.check(stencil(), FRAME, stencil_in_numpy, timeout=1e-9).results
    assert (result.status, result.oracle_points) == ("unavailable", 0)
    assert "--full" in result.message
    assert conformance.check(stencil(), FRAME, stencil_in_numpy, timeout=1e-9, full=True)


def test_a_short_timeout_is_for_the_backend_alone():
    assert conformance.check(stencil(), FRAME, stencil_in_numpy, timeout=1e-9)


def test_every_output_is_compared_at_its_own_coordinates():
    f, g = hl.Func("f"), hl.Func("g")
    f[x, y] = (x + y, x / 100.0)
    g[x] = x * x
    buffers = [hl.Buffer(hl.Int(32), [100, 70]), hl.Buffer(hl.Float(32), [100, 70]), hl.Buffer(hl.Int(32), [9])]
    for buffer in buffers:
        buffer.set_min([-40, 5][: buffer.dimensions()])
    [result] = conformance.assert_conforms(hl.Pipeline([f, g]), buffers).results
    assert "f.1 equals the oracle at all 7,000 points." in result.message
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


def test_a_backend_gets_the_users_schedule():
    scripts = []
    backend = SimpleNamespace(run=lambda job: scripts.append(job.script) or stencil_in_numpy())
    assert conformance.check(stencil(), FRAME, backend)
    assert "compute_at" in scripts[0]
