"""The data that follows the first, and the verdicts that it must and must not change."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from conformance.fuzz.agreement.measures import Survey
from conformance.verdict import causes


@pytest.fixture
def ported(cli, spec):
    def check(type_, value, port, *options, size=64):
        Path("port.py").write_text(f"import numpy as np\ndef run(a):\n    return {port}\n")
        text = spec(f'a = hl.ImageParam(hl.{type_}, 1, "a")\nv = hl.Expr(a[x])\nf[x] = {value}\n')
        return cli("check", text, "--size", size, "--backend", "python:port.py:run", *options)

    return check


SLIPS = [
    ("Float(32)", "hl.clamp(v, 0.0, 6.0)", "a", "np.clip(a, 0, 6)"),
    ("UInt(32)", "v >> 24", "a * 0", "a >> 24"),
    ("Int(32)", "v / 4", "np.trunc(a / 4).astype(a.dtype)", "a // 4"),
    ("Int(16)", "hl.i32(hl.abs(v))", "np.abs(a).astype('i4')", "np.abs(a.astype('i4'))"),
    ("Int(32)", "hl.select(v * 2 + 1 == 154321, 0, v)", "a", "np.where(a == 77160, 0, a)"),
    ("Float(32)", "hl.round(v)", "np.floor(a + np.float32(0.5))", "np.round(a)"),
    ("UInt(64)", "v + 1", "(a.astype('u4') + 1).astype('u8')", "a + 1"),
]


@pytest.mark.parametrize(("type_", "value", "wrong", "right"), SLIPS)
@pytest.mark.parametrize("size", [64, 1_500_000])
def test_a_slip_that_the_first_data_hides(ported, type_, value, wrong, right, size):
    assert ported(type_, value, right, size=size).exit_code == 0
    result = ported(type_, value, wrong, size=size)
    assert result.exit_code == 1
    assert size > 64 or "agrees with the oracle on the first data, and fails on the data set of" in result.stdout


def test_a_narrow_sum_needs_a_flat_run(cli, spec):
    Path("port.py").write_text("def run(a):\n    return a.sum(dtype='u2').astype('u4').reshape(1)\n")
    text = spec('a = hl.ImageParam(hl.UInt(8), 1, "a")\nf[x] = hl.sum(hl.u32(a[hl.RDom([(0, 260)]).x]))\n')
    result = cli("check", text, "--size", 1, "--backend", "python:port.py:run")
    assert f"expected {260 * 255}, got {260 * 255 - 65536}" in result.stdout


def test_data_that_overflows_is_narrowed(ported):
    result = ported("Int(32)", "v * v", "a * a")
    assert result.exit_code == 0
    assert re.search(r"narrowed, a to \[-16384, 16383\].* overflows int32. See p.py:6", result.stdout)


def test_data_that_gives_nan_is_narrowed(ported):
    result = ported("Float(32)", "hl.min(hl.sqrt(v), 2.0)", "np.minimum(np.sqrt(a), 2)")
    assert (result.exit_code, "sqrt(a[x]) is not finite" in result.stdout) == (0, True)


def test_a_nan_that_is_not_chosen_narrows_nothing(ported):
    result = ported("Float(32)", "hl.select(v >= 0, hl.sqrt(v), -1.0)", "np.sqrt(np.abs(a))")
    assert result.exit_code == 1


def test_a_set_that_cannot_be_narrowed_is_dropped(cli, spec):
    text = spec('a = hl.ImageParam(hl.Float(32), 1, "a")\nf[x] = hl.require(a[x] != a[x + 1], x)\n')
    result = cli("check", text, "--size", 8)
    assert (result.exit_code, "the highest value everywhere was dropped" in result.stdout) == (0, True)


def test_a_range_bounds_every_set(ported):
    assert ported("Float(32)", "hl.clamp(v, 0.0, 6.0)", "a", "--range", "a=0:6").exit_code == 0
    assert ported("Float(32)", "hl.clamp(v, 0.0, 6.0)", "a", "--range", "a=0:6.5").exit_code == 1


def test_a_bound_input_gets_no_further_data(ported):
    np.save("a.npy", np.linspace(0, 1, 64, dtype=np.float32))
    result = ported("Float(32)", "hl.clamp(v, 0.0, 6.0)", "a", "--input", "a=a.npy")
    assert (result.exit_code, "the upper side of the clamp" in result.stdout) == (0, True)


def test_a_tolerance_for_small_values_does_not_accuse_rounding_in_large_ones(ported):
    in_doubles = "(a.astype('f8') * np.float32(0.1) * 3 + a).astype('f4')"
    assert ported("Float(32)", "v * 0.1 * 3 + v", in_doubles, "--atol", "1e-6").exit_code == 0


def test_a_port_may_decline_further_data(cli, spec):
    Path("port.py").write_text(
        "import refhalide\ndef run(a):\n    if a.min() < 0:\n"
        "        raise refhalide.UnsupportedError('no sign')\n    return a\n"
    )
    result = cli("check", spec('f[x] = hl.ImageParam(hl.Int(32), 1, "a")[x]'), "--backend", "python:port.py:run")
    assert (result.exit_code, "It gave no verdict on" in result.stdout) == (0, True)


def test_each_opcode_is_aimed_at(cli, spec):
    text = spec("""
        op = hl.ImageParam(hl.Int(32), 1, "op")
        arms = [part for code in range(1, 13) for part in (op[0] >> 2 == 1000 * code, x + code)]
        f[x] = hl.select(*arms, x)
    """)
    assert cli("check", text, "--size", 4, "--strict").exit_code == 0


def test_a_domain_that_data_makes_huge_is_given_up(cli, spec):
    text = spec('n = hl.ImageParam(hl.UInt(32), 0, "n")\nf[x] = hl.sum(hl.u8(hl.RDom([(0, hl.i32(n[()] >> 2))]).x))')
    assert cli("check", text, "--size", 2).exit_code == 0


def test_a_reduction_over_three_channels_gets_a_longer_one(cli, spec):
    text = spec("""
        a = hl.ImageParam(hl.UInt(8), 2, "a")
        r, ro, ri = hl.RDom([(0, a.height())]), hl.RVar("ro"), hl.RVar("ri")
        f[x] = hl.u8(0)
        f[x] = hl.select(r.x < 8, f[x] + a[x, r.x], f[x])
        f.update().split(r.x, ro, ri, 8)
    """)
    assert cli("check", text, "--size", 4, "--strict").exit_code == 0


@pytest.mark.parametrize("mins", ["", "MINS = [2]"])
def test_a_point_that_is_never_stored_cannot_match(spec, cli, mins, native_tools):
    Path("k.c").write_text('#include "refhalide_hvx.h"\nint refhalide_kernel(void) { return 0; }\n')
    result = cli("check", spec(f"f[x] = hl.u8(0)\n{mins}"), "--size", 8, "--backend", "hvx:k.c")
    assert "differs at 8 of 8 points" in result.stdout


def test_an_output_that_is_updated_in_place_gets_other_contents(cli, spec):
    Path("port.py").write_text("import numpy as np\ndef run(size):\n    return np.ones(size, 'u1')\n")
    text = spec("f[x] = hl.undef(hl.UInt(8))\nf[x] += 1\nMINS = [0]")
    assert cli("check", text, "--size", 4, "--backend", "python:port.py:run").exit_code == 1
    assert cli("check", text, "--size", 4).exit_code == 0


ROUNDING = 'a = hl.ImageParam(hl.Int(16), 2, "a")\nf[x, y] = (a[x, y] + 4) >> 3\nf.vectorize(x, 8)\n'


def test_a_fault_of_halide_on_further_data_is_reproduced(cli, spec, halide_21):
    result = cli("check", spec(ROUNDING), "--size", "16x2", "--backend", "halide", "--out", "out")
    assert (result.exit_code, "the extremes and their neighbours" in result.stdout) == (1, True)
    [script] = Path("out").glob("*.py")
    assert subprocess.run([sys.executable, script], capture_output=True).returncode == 1


def test_halide_compiles_once_for_every_set(cli, spec, halide):
    text = spec('f[x] = hl.ImageParam(hl.UInt(8), 1, "a")[x]\nopen("loads", "a").write("x")')
    assert "further data sets" in cli("check", text, "--backend", "halide", "--sweep").stdout
    # Once for refhalide, and once for Halide.
    assert Path("loads").read_text() == "xx"


def test_a_mismatch_is_printed_before_its_cause_is_sought(cli, spec, halide_21, monkeypatch):
    monkeypatch.setattr(causes.Diagnosis, "explained", lambda *_: sys.exit("sought"))
    assert "halide: mismatch" in cli("check", spec(ROUNDING), "--backend", "halide").stdout


def test_the_search_for_a_cause_is_bounded(cli, spec, halide_21, monkeypatch):
    monkeypatch.setattr(causes, "MOST_SECONDS", 0)
    result = cli("check", spec(ROUNDING), "--backend", "halide")
    assert (result.stdout.count("halide: mismatch"), "was given up" in result.stdout) == (1, True)


def test_the_same_data_is_tried_each_time(ported):
    first, again = (ported("Int(32)", "v / 4", "np.trunc(a / 4).astype(a.dtype)", "--json").stdout for _ in range(2))
    assert json.loads(first) == json.loads(again)


@pytest.mark.parametrize("number", [1, 44])
def test_planted_slips_are_caught_on_further_data(number):
    assert "caught on further data" in [each.label for each in Survey("bites").run(number)]
