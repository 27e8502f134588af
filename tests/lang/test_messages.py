"""`print`, `print_when` and `require`."""

import pytest

import refhalide as hl
from conformance.backends.halide import client

PRINTING = """
import contextlib, io

def build(hl):
    x, f = hl.Var("x"), hl.Func("f")
    shown = [hl.u8(x - 1), hl.i64(x) - 2**40, hl.u64(x) - 1, x / 3.0, hl.f64(x) * 1e10]
    f[x] = hl.print_when(x != 1, x * 10, "is", *shown, x > 0, -1.0 / x, "end")
    return f

def run(hl):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        build(hl).realize([3])
    return printed.getvalue()
"""
x = hl.Var("x")


def test_print_writes_what_halide_writes(realize, capsys, halide):
    names = {}
    exec(PRINTING, names)
    assert realize(names["build"](hl), [3]).tolist() == [0, 10, 20]
    assert capsys.readouterr().out == client.call(PRINTING, "run")


def test_print_is_its_first_value_and_shows_each_point_in_order(realize, capsys):
    f = hl.Func()
    f[x] = hl.print(x * x, "from", x) + 1
    assert realize(f, [3]).tolist() == [1, 2, 5]
    assert capsys.readouterr().out == "0 from 0\n1 from 1\n4 from 2\n"


def test_require_is_its_value_until_the_condition_fails(realize):
    f = hl.Func()
    f[x] = hl.require(x < 3, x + 5, "too far:", x)
    assert realize(f, [3]).tolist() == [5, 6, 7]
    with pytest.raises(hl.HalideError, match=r"(?s)too far: 3.*hl\.require"):
        realize(f, [5])


def test_a_pipeline_checks_its_requirements(realize):
    f, p = hl.Func(), hl.Param(hl.Int(32), "p", 2)
    f[x] = x
    pipeline = hl.Pipeline(f)
    pipeline.add_requirement(p > 0, "p is", p)
    assert realize(pipeline, [2]).tolist() == [0, 1]
    p.set(-4)
    with pytest.raises(hl.HalideError, match="p is -4"):
        realize(pipeline, [2])
