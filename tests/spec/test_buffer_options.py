"""Sizes, shapes, layouts, ranges, contents and constraints from the command line."""

import json
from pathlib import Path

import numpy as np
import pytest

FIELDS = """
a = hl.ImageParam(hl.Int(16), 3, "a")
a.dim(0).set_stride(hl.Expr())
dims = [a.dim(d) for d in range(3)]
f[x] = hl.mux(x, [field for d in dims for field in (d.min(), d.extent(), d.stride())])
"""


@pytest.fixture
def ran(cli, spec):
    def run(body, *options):
        result = cli("run", spec(body), "-o", "out.npy", *options)
        assert result.exit_code == 0, result.output
        return np.load("out.npy")

    return run


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", [0, 5, 1, 0, 4, 5, 0, 3, 20]),
        ("--mins a=-1,2,0", [-1, 5, 1, 2, 4, 5, 0, 3, 20]),
        ("--layout a=interleaved", [0, 5, 3, 0, 4, 15, 0, 3, 1]),
        ("--layout a=padded", [0, 5, 1, 0, 4, 10, 0, 3, 40]),
        ("--layout a=4,_,1", [0, 5, 4, 0, 4, 20, 0, 3, 1]),
        ("--constrain a.stride.1=16n", [0, 5, 1, 0, 4, 16, 0, 3, 64]),
        ("--constrain a.stride.0=3 --constrain a.stride.2=1", [0, 5, 3, 0, 4, 15, 0, 3, 1]),
    ],
)
def test_a_seeded_input_has_the_shape_asked_for(ran, options, expected):
    assert ran(FIELDS, "--size", 9, "--shape", "a=5x4x3", *options.split()).tolist() == expected


def test_a_range(ran):
    values = ran('f[x] = hl.ImageParam(hl.Int(32), 1, "a")[x]', "--size", 400, "--range", "a=-3:2")
    assert set(values.tolist()) == set(range(-3, 3))


def test_where_an_output_starts_and_what_it_holds(ran):
    body = "f[x] = hl.undef(hl.Int(32))\nf[x] += x"
    assert ran(body, "--size", 3, "--mins", "f=-1", "--start", "output=10").tolist() == [9, 10, 11]
    np.save("start.npy", np.array([5, 7, 9], np.int32))
    assert ran(body, "--size", 3, "--start", "f=start.npy").tolist() == [5, 8, 11]


def test_a_constrained_input_covers_what_is_read(cli, spec):
    text = spec('a = hl.ImageParam(hl.UInt(8), 1, "a")\na.dim(0).set_min(0)\nf[x] = a[x + 2]')
    assert "data over [0, 9]" in cli("check", text, "--size", 8).stdout


def test_a_size_that_the_inputs_allow(ran):
    image = np.arange(35, dtype=np.int32).reshape(7, 5)
    np.save("a.npy", image)
    body = 'a = hl.ImageParam(hl.Int(32), 2, "a")\nf[y] = a[0, y] + a[1, y + 1]'
    assert ran(body, "--input", "a=a.npy").tolist() == (image[:-1, 0] + image[1:, 1]).tolist()


def test_outputs_of_different_ranks(cli, spec):
    spec('g = hl.Func("g")\nf[x, y] = x\ng[x] = x\nboth = hl.Pipeline([f, g])')
    result = cli("check", "p.py:both", "--size", "3x2", "--shape", "g=5", "--json")
    assert json.loads(result.stdout)["results"][0]["oracle_points"] == 11


@pytest.mark.parametrize("text", ["6,4", "6x4", "6X4", "[6, 4]"])
def test_spellings_of_a_size(ran, text):
    assert ran("f[x, y] = x", "--size", text).shape == (4, 6)


@pytest.mark.parametrize(("text", "value"), [("0.5f", 0.5), ("2.F", 2), ("1e1f", 10), ("inf", np.inf)])
def test_spellings_of_a_float(ran, text, value):
    assert ran('f[x] = hl.Param(hl.Float(32), "k")', "--size", 1, "--param", f"k={text}").tolist() == [value]


def test_every_missing_param_is_named_at_once(cli, spec):
    result = cli("check", spec('f[x] = hl.Param(hl.Int(32), "a") + hl.Param(hl.Float(32), "b")'))
    assert (result.exit_code, "a (int32), b (float32). Pass --param a=VALUE --param b=VALUE" in result.stderr) == (
        2,
        True,
    )


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ("--shape b=3", "no input or output called b. It has a, f."),
        ("--shape a=3", "a has 3 dimensions, and --shape gives it 1."),
        ("--layout a=1,1,1", "the points of a overlap"),
        ("--range a=5:1", "the lower end first"),
        ("--range a=0:99999", "a whole number from -32768 to 32767"),
        ("--range f=0:1", "--range is for an input"),
        ("--start a=1", "--start is for an output"),
        ("--constrain a.width=3", "Cannot constrain a.width"),
        ("--constrain a.min.3=0", "a has 3 dimensions"),
        ("--constrain a.min.0=os.system", "A constraint is a number"),
    ],
)
def test_bad_options(cli, spec, options, says):
    result = cli("check", spec(FIELDS), "--size", 9, *options.split())
    assert (result.exit_code, says in result.stderr) == (2, True), result.stderr


def test_an_hlpipe_gets_back_what_it_lost(cli, serialise):
    body = """
        a, n = hl.ImageParam(hl.UInt(8), 1, "a"), hl.Param(hl.Int(32), "n")
        a.dim(0).set_bounds(0, 4)
        r = hl.RDom(a)
        f[x] = n
        f[x] += a[r.x]
        f.update().unroll(r.x)
    """
    Path("p.hlpipe").write_bytes(serialise(body))
    command = ["check", "p.hlpipe", "--size", 3, "--param", "n=2", "--backend", "replay", "--backend", "halide"]
    assert cli(*command).exit_code == 2
    assert cli(*command, "--constrain", "a.extent.0=4").exit_code == 0
    assert cli(*command, "--constrain", "a.extent.0=4", "--constrain", "n.min=3").exit_code == 2


@pytest.mark.parametrize("schedule", ["", "f.vectorize(x, 5, hl.TailStrategy.RoundUp)", "f.vectorize(x, 16)"])
def test_an_interleaved_output_on_halide(cli, spec, halide, schedule):
    text = spec(f"""
        f[x, y, c] = hl.u8(x + 10 * y + 100 * c)
        f.output_buffer().dim(0).set_stride(3).dim(2).set_stride(1).set_bounds(0, 3)
        {schedule}
    """)
    assert cli("check", text, "--size", "8x4x3", "--backend", "halide", "--backend", "replay").exit_code == 0


def test_an_internal_error_of_halide_is_its_fault(cli, spec, halide_21):
    text = spec("""
        seed, row = hl.Func("seed"), hl.Func("row")
        seed[x, y] = x - y
        row[x, y] = seed[x, y] + seed[x + 1, y]
        row[0, y] = -1
        f[x, y] = row[x, y]
        row.compute_at(f, y)
        seed.compute_at(row, x).store_at(row, y).hoist_storage(row, hl.Var.outermost())
    """)
    [result] = json.loads(cli("check", text, "--backend", "halide", "--json").stdout)["results"]
    assert (result["status"], "StorageFlattening.cpp" in result["message"]) == ("fault", True)
