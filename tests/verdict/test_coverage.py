"""What a verdict lists as never having run."""

import json

import numpy as np
import pytest

import conformance
import refhalide as hl

x, y = hl.Var("x"), hl.Var("y")


def unreached(value, data, dtype=np.int16):
    src, f = hl.Buffer(np.array(data, dtype), "src"), hl.Func("f")
    f[x] = value(hl.Expr(src[x]))
    [result] = conformance.check(f, [len(data)]).results
    assert result.status == "match"
    assert all(", at " in each and "test_coverage.py:" in each for each in result.unreached)
    return [each.partition(" in f, at ")[0] for each in result.unreached]


@pytest.mark.parametrize(
    ("value", "data", "expected"),
    [
        (lambda v: hl.select(v > 3, v, -v), [1, 2], ["the true arm of the select on src[x] > int16(3)"]),
        (lambda v: hl.select(v > 3, v, -v), [4, 5], ["the false arm of the select on src[x] > int16(3)"]),
        (lambda v: hl.select(v > 3, v, -v), [3, 4], []),
        (lambda v: hl.mux(v, [v, v + 1, v + 2]), [0, 9], ["arm 1 of the mux on src[x]"]),
        (lambda v: hl.mux(v, [v, v + 1, v + 2]), [0, 1, -1], []),
        (lambda v: hl.clamp(v, 0, 6), [0, 6, 7], ["the lower side of the clamp at int16(0)"]),
        (lambda v: hl.clamp(v, 0, 6), [-1, 6], ["the upper side of the clamp at int16(6)"]),
        (lambda v: hl.max(0, v), [-2, -1], ["the max above its limit of 0"]),
        (lambda v: hl.u8_sat(v), [0, 256], ["the lower side of the saturating_cast to uint8"]),
        (lambda v: hl.u8_sat(v), [-1, 256], []),
        (lambda v: hl.saturating_add(v, v), [-20000, 16383], ["the upper side of the saturating_add to int16"]),
    ],
)
def test_arms_and_sides(value, data, expected):
    assert unreached(value, data) == expected


def test_a_side_that_is_met_only_in_an_arm_that_is_not_chosen_never_ran():
    found = unreached(lambda v: hl.select(v < 5, hl.min(v, hl.i16(3)), v), [0, 9])
    assert found == ["the upper side of the min at int16(3)"]


def test_what_lies_in_an_arm_that_never_ran_is_not_listed_again():
    found = unreached(lambda v: hl.select(v < 0, hl.clamp(v, -5, -3), v), [0, 9])
    assert found == ["the true arm of the select on src[x] < int16(0)"]


@pytest.mark.parametrize(
    "value",
    [
        lambda v: hl.clamp(hl.i32(v), 0, 255),
        lambda v: hl.u8_sat((hl.u16(v) + hl.u16(v) + 1) >> 1),
        lambda v: hl.max(hl.f32(v), -1.0),
    ],
)
def test_a_side_that_no_data_can_meet_is_not_listed(value):
    assert unreached(value, [1, 2], np.uint8) == []


def test_a_boundary_condition_is_not_listed():
    src, f = hl.Buffer(np.arange(4, dtype=np.uint8)), hl.Func("f")
    f[x] = hl.BoundaryConditions.constant_exterior(src, 0)[x] + src[hl.clamp(x + 1, 0, 3)]
    assert conformance.check(f, [4]).results[0].unreached == []


@pytest.mark.parametrize(("extent", "threshold", "is_listed"), [(0, 0, True), (4, 9, True), (4, 2, False)])
def test_an_update_that_stores_nothing(extent, threshold, is_listed):
    f, r = hl.Func("f"), hl.RDom([(0, hl.Param(hl.Int(32), "n", extent))])
    r.where(r.x > threshold)
    f[x] = x
    f[r.x] += 1
    found = conformance.check(f, [4]).results[0].unreached
    assert [each.startswith("the update f.update(0), where ") for each in found] == [True] * is_listed


@pytest.mark.parametrize(
    ("tail", "width", "expected"),
    [
        ("GuardWithIf", 5, ["body"]),
        ("GuardWithIf", 16, ["tail"]),
        ("GuardWithIf", 17, []),
        ("ShiftInwards", 16, ["tail"]),
        ("ShiftInwards", 17, []),
        ("RoundUp", 16, []),
    ],
)
def test_a_vector_body_and_its_tail(tail, width, expected):
    f = hl.Func("f")
    f[x] = x
    f.vectorize(x, 8, getattr(hl.TailStrategy, tail))
    assert [each.split()[1] for each in conformance.check(f, [width]).results[0].unreached] == expected


@pytest.mark.parametrize(("width", "has_tail"), [(32, False), (40, False), (37, True)])
def test_a_tail_that_only_the_last_tile_has(width, has_tail):
    f, g, xo, xi = hl.Func("f"), hl.Func("g"), hl.Var("xo"), hl.Var("xi")
    g[x] = x
    f[x] = g[x]
    f.split(x, xo, xi, 16, hl.TailStrategy.GuardWithIf)
    g.compute_at(f, xo).vectorize(x, 8, hl.TailStrategy.GuardWithIf)
    assert bool(conformance.check(f, [width]).results[0].unreached) != has_tail


SPECIALIZED = """
k = hl.Param(hl.Int(32), "k", 1)
f[x] = x * k
f.specialize(k == 1)
f.specialize(k == 2)
"""


def test_specializations_and_strict(cli, spec):
    result = cli("check", spec(SPECIALIZED), "--size", "4", "--json")
    assert result.exit_code == 0
    assert json.loads(result.stdout)["results"][0]["unreached"] == [
        "the specialization of f for k == 2, at p.py:7",
        "the general case of f, after its specialization for k == 2, at p.py:7",
    ]
    assert cli("check", "p.py:f", "--size", "4", "--strict").exit_code == 3
    assert cli("check", "p.py:f", "--size", "4", "--strict", "--sweep").exit_code == 0


def test_a_port_has_no_schedule_to_cover():
    f = hl.Func("f")
    f[x] = x
    f.vectorize(x, 4)
    assert conformance.check(f, [8], lambda size: np.arange(8, dtype=np.int32)).results[0].unreached == []


@pytest.mark.parametrize(("backend", "tools"), [("hvx", "native_tools"), ("halide:host-opencl", "opencl")])
def test_a_device_on_which_nothing_was_scheduled(cli, spec, request, halide, backend, tools):
    request.getfixturevalue(tools)
    result = cli("check", spec("f[x] = x"), "--size", "4", "--backend", backend, "--strict", "--json")
    [listed] = json.loads(result.stdout)["results"][0]["unreached"]
    assert (result.exit_code, "nothing in f is scheduled for it, at p.py:3" in listed) == (3, True)
