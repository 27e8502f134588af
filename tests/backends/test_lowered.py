"""`--backend lowered`: real Halide's own statement, interpreted."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

import conformance
import refhalide as hl
from conformance.backends.halide import lowered
from conformance.fuzz.agreement.measures import Survey
from conformance.suite.cases import CORPUS

pytestmark = pytest.mark.usefixtures("halide")
BLUR = """
xi, yi, g = hl.Var("xi"), hl.Var("yi"), hl.Func("g")
src = hl.BoundaryConditions.repeat_edge(hl.ImageParam(hl.UInt(8), 2, "src"))
g[x, y] = hl.i16(src[x, y]) - src[x + 1, y], hl.f32(src[x, y]) * hl.f32(1e-5 / 3)
f[x, y] = g[x, y][0] + g[x, y + 1][0] + g[x, y + 1][1] * hl.Param(hl.Float(32), "gain", 1000)
"""
ON_THE_GPU = BLUR + "f.gpu_tile(x, y, xi, yi, 8, 4)\ng.compute_at(f, x).gpu_threads(x, y)"


def result_of(cli, *arguments):
    [result] = json.loads(cli("check", "--json", *arguments).stdout)["results"]
    return result


@pytest.mark.parametrize("target", ["host", "arm-64-android", "hexagon-32-noos-hvx"])
def test_any_processor(cli, spec, target):
    schedule = "f.split(y, y, yi, 4).parallel(y).vectorize(x, 4)\ng.store_at(f, y).compute_at(f, yi).async_()"
    result = result_of(cli, spec(BLUR + schedule), "--size=21x10", f"--backend=lowered:{target}")
    assert (result["status"], result["oracle_points"]) == ("match", 210), result["message"]
    assert "Code generation was not run." in result["message"]


@pytest.mark.parametrize("api", ["cuda", "metal", "d3d12compute", "vulkan-vk_int8-vk_int16-vk_v12"])
def test_any_device(cli, spec, api):
    result = result_of(cli, spec(ON_THE_GPU), "--size=21x10", f"--backend=lowered:host-{api}")
    assert result["status"] == "match", result["message"]


def test_a_barrier_that_is_taken_out_is_missed(cli, spec, monkeypatch):
    passes_in = lowered.passes_in

    def without_barriers(log):
        return [replace(each, text=re.sub(r"gpu_thread_barrier\(\d\)", "", each.text)) for each in passes_in(log)]

    monkeypatch.setattr(lowered, "passes_in", without_barriers)
    result = result_of(cli, spec(ON_THE_GPU), "--size=21x10", "--backend=lowered:host-metal")
    assert (result["status"], "with no barrier between" in result["message"]) == ("fault", True), result["message"]
    assert result["first_wrong_pass"] == "injecting per-block gpu synchronization"


def test_memoization_atomics_and_a_lookup_table():
    x, r, k = hl.Var("x"), hl.RDom([(0, 64)]), hl.Param(hl.Int(32), "k", 7)
    keys, pairs, out = hl.Func("keys"), hl.Func("pairs"), hl.Func("out")
    keys[x] = x * k % 5
    pairs[x] = 0, 0
    pairs[keys[r]] = pairs[keys[r]][0] + 1, pairs[keys[r]][1] + r
    out[x] = hl.require(k > 0, pairs[x][0] * 1000 + pairs[x][1])
    keys.compute_root().memoize()
    pairs.compute_root().update().atomic().parallel(r)
    conformance.assert_conforms(out, [5], "lowered")


def test_an_unknown_target_is_refused(cli):
    result = result_of(cli, "blur", "--backend=lowered:pdp-11")
    assert (result["status"], "not a Halide target" in result["message"]) == ("refused", True)


@pytest.mark.parametrize(
    ("case", "said"),
    [
        ("sliding/window_under_masked_stores", r"stored to f\[5\], outside its 5 elements, at out.s0.x"),
        ("rfactor/rounded_up_scatter", r"out_intm\[56\], outside its 56 elements"),
    ],
)
def test_an_overrun_that_leaves_the_values_right(cli, halide_21, case, said):
    result = result_of(cli, f"{CORPUS / case}.py:build", "--backend=lowered")
    assert (result["status"], result["first_wrong_pass"]) == ("fault", "allocation bounds inference")
    assert re.search(said, result["message"]), result["message"]


def test_the_corpus(cli, halide_21):
    done = cli("conform", "--backend=lowered")
    assert done.exit_code == 0, done.output


@pytest.mark.parametrize("number", [0, 2, 3, 4, 5, 6])
def test_random_programs_give_the_values_of_the_jit(number):
    assert [each.label for each in Survey("statements", seed=1).run(number)] == ["match, and match"]


def test_each_thread_has_its_own_of_what_is_allocated_between_thread_loops():
    x, y, xi, yi = hl.vars("x y xi yi")
    f, out = hl.Func("f"), hl.Func("out")
    f[x, y] = x
    f[x, y] = f[x, y] * 11 + y
    out[x, y] = f[x, y]
    out.gpu_tile(x, y, xi, yi, 2, 2)
    f.compute_at(out, yi)
    conformance.assert_conforms(out, [8, 4], "lowered:host-cuda")


def test_a_scan_in_memory_that_only_the_device_has():
    x, xi, r = hl.Var("x"), hl.Var("xi"), hl.RDom([(0, 8)])
    f, out = hl.Func("f"), hl.Func("out")
    f[x] = x
    f[r] = f[r - 1]
    out[x] = f[x]
    out.gpu_tile(x, xi, 2)
    conformance.assert_conforms(out, [16], "lowered:host-cuda")


def test_shared_memory_that_a_func_of_another_type_had_before():
    x, y, xi = hl.vars("x y xi")
    wide, tripled, narrow, out = map(hl.Func, ["wide", "tripled", "narrow", "out"])
    wide[x, y] = hl.f64(y)
    tripled[x, y] = hl.i32(wide[x, y]) * 3
    narrow[x, y] = hl.u16(tripled[x, y])
    out[x, y] = narrow[x + 1, y] + narrow[x, y]
    out.gpu_tile(x, xi, 2)
    narrow.compute_at(out, x)
    tripled.compute_at(out, x)
    wide.compute_at(tripled, y)
    conformance.assert_conforms(out, [4, 4], "lowered:host-cuda")


def test_wrong_values_after_a_guess_accuse_nobody(monkeypatch):
    x, out = hl.Var("x"), hl.Func("out")
    out[x] = x
    monkeypatch.setattr(lowered.Interpreter, "run", lambda *_: [np.int32([0, 2])])
    assert conformance.check(out, [2], "lowered").results[0].status == "mismatch"
    monkeypatch.setattr(lowered.Interpreter, "has_guessed", True)
    assert conformance.check(out, [2], "lowered").results[0].status == "unavailable"


@pytest.mark.parametrize(("neighbour", "status"), [(1, "fault"), (0, "match")])
def test_a_race_in_a_condition_that_fails(neighbour, status):
    x, r, f = hl.Var("x"), hl.RDom([(0, 7)]), hl.Func("f")
    f[x] = 7 - x
    r.where(f[r + neighbour] <= 1 - neighbour)
    f[r] = 0
    f.update().allow_race_conditions().parallel(r)
    assert [each.status for each in conformance.check(f, [8], ["replay", "lowered"]).results] == [status] * 2
