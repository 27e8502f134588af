"""An update under `atomic(True)` is a race exactly where another order of its iterations changes an output."""

import numpy as np
import pytest
from scripted import load

import conformance
import refhalide as hl

DATA = """
    import numpy as np
    inp = hl.Buffer(np.random.default_rng(0).integers(1, 200, 61, np.int32))
    r = hl.RDom([(0, 61)], "r")
    whole = hl.u32(inp[r.x]); real = hl.f32(inp[r.x]) / 7
"""
DEPENDENT = {
    "Horner's rule": "f[x] = hl.u32(0); f[x] = f[x] * 31 + whole",
    "an alternating sum, which is the same backwards": "f[x] = hl.u32(0); f[x] = whole - f[x]",
    "the last wins": "f[x] = 0; f[inp[r.x] % 4] = r.x",
    "a scan": "f[x] = hl.u32(0); f[r.x] = f[r.x - 1] + whole",
    "a sum that saturates both ways": "f[x] = hl.i8(0); f[x] = hl.saturating_add(f[x], hl.i8(inp[r.x] - 100))",
    "a moving average": "f[x] = 0.0; f[x] = f[x] * 0.875 + real",
    "a float scan": "f[x] = 0.0; f[r.x] = f[r.x - 1] + real",
}
INDEPENDENT = {
    "a sum": "f[x] = hl.u32(0); f[x] += whole",
    "a capped count": "f[x] = 0; f[inp[r.x] % 4] = hl.min(f[inp[r.x] % 4] + 1, 15)",
    "a mark": "f[x] = 0; f[inp[r.x] % 4] = 1",
    "a product in disguise": "f[x] = hl.u32(0); f[x] = f[x] * whole + f[x] + whole",
    "a float sum": "f[x] = 0.0; f[x] += real",
    "a capped float sum": "f[x] = 0.0; f[x] = hl.min(f[x] + real, 1e6)",
    "a float sum that cancels": "f[x] = 0.0; f[x] = hl.min(f[x] + (real - 14.5), 1e6)",
    "a norm": "f[x] = 0.0; f[x] = hl.sqrt(f[x] * f[x] + real * real)",
    "a sum of logarithms": "f[x] = -9.0; f[x] = hl.log(hl.exp(f[x]) + hl.exp(-real))",
    "a float product in disguise": "f[x] = 0.0; f[x] = f[x] * (real / 99) + f[x] + real / 99",
    "a dependence that no output sees": "f[x] = hl.u32(0); f[inp[r.x] % 4 + 12] = f[inp[r.x] % 4 + 12] * 31 + whole",
}
SCHEDULES = ["parallel(r.x)", "parallel(r.x, 8)", "vectorize(r.x, 8)", "gpu_tile(r.x, ro, ri, 16)"]


def verdict(lines):
    [result] = conformance.check(load(f"{DATA}    {lines}")["g"], [12]).results
    return result


@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize("name", DEPENDENT)
def test_an_update_that_depends_on_its_order_is_a_race(name, schedule):
    result = verdict(f"{DEPENDENT[name]}; g[x] = f[x]; f.compute_root().update().atomic(True).{schedule}")
    # Halide runs the lanes of a scan one at a time, in order, and its own tests rely on that.
    expected = ("match", False) if "scan" in name and "vectorize" in schedule else ("fault", True)
    assert (result.status, "f.update(0) race" in result.message) == expected, result.message


@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize("name", INDEPENDENT)
def test_one_that_does_not_is_a_match(name, schedule):
    result = verdict(f"{INDEPENDENT[name]}; g[x] = f[x]; f.compute_root().update().atomic(True).{schedule}")
    assert result.status == "match", result.message


def test_the_finding_gives_both_values():
    """The digits 1, 2 and 3 make 123 forwards, and 321 backwards."""
    result = verdict("r = hl.RDom([(1, 3)]); g[x] = 0; g[x] = g[x] * 10 + r.x; g.update().atomic(True).parallel(r.x)")
    assert "run backwards, g(0) is 321, and not 123." in result.message


def test_allow_race_conditions_is_no_way_round():
    assert (
        verdict(f"{DEPENDENT['a scan']}; g[x] = f[x]; f.update().allow_race_conditions().atomic().parallel(r.x)").status
        == "fault"
    )


def test_rounding_is_not_accused_where_a_consumer_magnifies_it():
    lines = f"{INDEPENDENT['a norm']}; g[x] = hl.reinterpret(hl.UInt(32), f[x]); f.update().atomic(True).parallel(r.x)"
    assert verdict(lines).status != "fault"


def test_only_the_unordered_loops_are_reordered():
    """Rows 0 and 2 add, and row 1 multiplies. So the order matters between rows, and not within one."""
    lines = "r = hl.RDom([(0, 3), (0, 3)]); g[x] = 1; g[x] = hl.select(r.y == 1, g[x] * (r.x + 2), g[x] + r.x)"
    assert verdict(f"{lines}; g.update().atomic(True).parallel(r.x)").status == "match"
    assert verdict(f"{lines}; g.update().atomic(True).parallel(r.y)").status == "fault"


def test_a_producer_inside_the_loop_follows_its_order():
    lines = "h[x] = inp[x] * 2; g[x] = 0; g[x] = hl.min(g[x] + h[r.x], 99999); h.compute_at(g, r.x)"
    result = verdict(f"{lines}; g.update().atomic(True).parallel(r.x)")
    assert (result.status, "taken on trust" in result.message) == ("match", True)


def test_each_order_starts_from_the_supplied_contents_and_prints_nothing(capsys):
    x, f, r = hl.Var("x"), hl.Func("f"), hl.RDom([(0, 3)])
    f[x] = hl.undef(hl.Int(32))
    f[x] = hl.min(f[x] + hl.print(r.x, "seen"), 99)
    f.update().atomic(True).parallel(r.x)
    conformance.assert_conforms(f, hl.Buffer(np.int32([10])))
    shown = capsys.readouterr().out
    f.update().serial(r.x)
    conformance.assert_conforms(f, hl.Buffer(np.int32([10])))
    assert shown == capsys.readouterr().out
