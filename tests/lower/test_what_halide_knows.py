"""Programs that take a simplifier to accept. Real Halide vouches for each, and the values are worked out in numpy."""

import json
from pathlib import Path

import numpy as np
import pytest

import conformance
import refhalide as hl

RAMP = np.arange(12, dtype=np.int32) * 7
AT = np.arange(12)


@pytest.fixture
def agrees(cli, spec, halide):
    """Checks a program on both, and gives the replay's output."""

    def run(body, *options):
        np.save("src.npy", RAMP)
        bound = ["--input", "src=src.npy"] if "src" in body else []
        text = spec('src = hl.ImageParam(hl.Int(32), 1, "src")\n' + body)
        result = cli("check", text, *bound, *options, "--backend", "replay", "--backend", "halide")
        assert (result.exit_code, "Bounds inference asks" in result.output) == (0, False), result.output
        assert cli("run", text, *bound, *options, "-o", "out.npy").exit_code == 0
        return np.load("out.npy").tolist()

    return run


@pytest.mark.parametrize(
    ("index", "expected"),
    [
        ("x - x % 3", AT - AT % 3),
        ("x - hl.min(x, 3)", AT - np.minimum(AT, 3)),
        ("hl.select(x > 0, x - 1, 0)", np.maximum(AT - 1, 0)),
        ("hl.clamp(hl.i16(x), hl.i16(1) - 1, hl.i16(2) * 4 + 1)", np.minimum(AT, 9)),
        ("hl.u8(hl.clamp(hl.f32(x), 0.0, 1.0) * 10.0)", np.minimum(AT, 1) * 10),
    ],
)
def test_an_index(agrees, index, expected):
    assert agrees(f"f[x] = src[{index}]") == RAMP[expected].tolist()


def test_where_around_a_clamp(agrees):
    body = """
r, low, high = hl.RDom([(0, 3)]), src.dim(0).min(), src.dim(0).max()
at = x * hl.Param(hl.Int(32), "s", 2) + r.x
r.where((low <= at) & (at <= high))
f[x] = 0
f[x] += src[hl.clamp(at, low, high)]
"""
    assert agrees(body) == [RAMP[2 * x : 2 * x + 3].sum() for x in range(12)]


SUM = 'n = hl.Param(hl.Int(32), "n", 3)\nr = hl.RDom([(0, {})])\nf[x] = 0\nf[x] += x + r.x\n'


@pytest.mark.parametrize(
    "body",
    [
        SUM.format("n") + "f.update().specialize(n == 3).unroll(r.x)",
        SUM.format("n") + "f.update().specialize((n == 3) & (f.output_buffer().width() == 4)).unroll(r.x).vectorize(x)",
        SUM.format("n * 2 - 3") + "f.update().specialize(n == 3).unroll(r.x)",
        SUM.format("6 / 2") + "f.update().unroll(r.x)",
        SUM.format("hl.i16(2) * 2 - 1") + "f.update().unroll(r.x)",
    ],
)
def test_a_constant_extent(agrees, body):
    assert agrees(body, "--size", 4) == [3 * x + 3 for x in range(4)]


def test_a_float_constant_as_an_extent(cli, spec, halide):
    """Under StrictFloat, Halide does not fold it."""
    text = spec(SUM.format("hl.i32(hl.f32(2) * 1.5)") + "f.update().unroll(r.x)")
    assert cli("check", text, "--backend", "replay", "--backend", "halide", "--fast-math").exit_code == 0


def test_a_specialization_fixes_the_extent_of_a_producer(agrees):
    body = """
g = hl.Func("g")
g[x, y] = x + 10 * y
f[x, y] = g[x, y]
g.compute_at(f, y).store_in(hl.MemoryType.Register).unroll(x)
f.specialize(f.output_buffer().width() == 3)
f.specialize_fail("three wide")
"""
    assert agrees(body, "--size", "3x2") == [[0, 1, 2], [10, 11, 12]]


def test_a_specialization_that_cannot_hold_needs_no_constants(agrees):
    body = """
f[x] = src[x]
f.specialize((src.dim(0).stride() == 3) & (f.output_buffer().width() == 3)).unroll(x)
"""
    assert agrees(body) == RAMP.tolist()


SLOTS = """
g, n = hl.Func("g"), hl.Param(hl.Int(32), "n", 3)
r = hl.RDom([(0, n)])
g[x, y] = hl.undef(hl.Int(32))
g[x, 0] = x
g[x, r.x + 1] = g[x, r.x] * 2
f[x] = g[x, n]
g.bound_extent(y, 6).store_in(hl.MemoryType.Register)
"""


def test_bound_extent_gives_registers_their_size(agrees):
    assert agrees(SLOTS, "--size", 3) == [0, 8, 16]


def test_registers_that_outgrow_their_bound_are_refused(cli, spec, halide):
    result = cli("check", spec(SLOTS), "--param", "n=6", "--backend", "replay", "--backend", "halide", "--json")
    assert [each["status"] for each in json.loads(result.stdout)["results"]] == ["refused", "refused"]


def test_a_fold_under_a_flip(agrees):
    body = """
g = hl.Func("g")
g[x] = x * 100
f[x] = g[9 - x] + g[11 - x]
g.store_root().compute_at(f, x).fold_storage(x, 32).split(x, x, c, 8, hl.TailStrategy.RoundUp)
"""
    assert agrees(body, "--size", 13) == [(20 - 2 * x) * 100 for x in range(13)]


@pytest.mark.parametrize("schedule", ["split(r.x, ro, ri, 8).reorder(ro, ri)", "atomic().parallel(r.x)"])
def test_a_scatter_of_one_value(agrees, schedule):
    body = 'r, ro, ri = hl.RDom([(0, 40)]), hl.RVar("ro"), hl.RVar("ri")\nf[x] = 0\nf[r.x * r.x % 7] = 5\n'
    body += f"f.update().{schedule}"
    assert agrees(body, "--size", 7) == [5, 5, 5, 0, 5, 0, 0]


def test_a_scatter_of_other_values_keeps_its_order():
    f, x, r = hl.Func("f"), hl.Var("x"), hl.RDom([(0, 8), (0, 8)])
    f[x] = 0
    f[(r.x + r.y) % 3] = r.x
    with pytest.raises(hl.ScheduleError, match="changes the order"):
        f.update().reorder(r.y, r.x)


@pytest.mark.parametrize("flag", ["true", "false"])
def test_compute_with_a_specialized_parent(agrees, flag):
    body = """
g, h, p = hl.Func("g"), hl.Func("h"), hl.Param(hl.Bool(), "p", True)
g[x, y], h[x, y] = x + y, x - y
f[x, y] = g[x, y] * h[x, y + 1]
g.compute_root().specialize(p).vectorize(x, 2)
h.compute_root().compute_with(g, y)
"""
    expected = [[(x + y) * (x - y - 1) for x in range(3)] for y in range(2)]
    assert agrees(body, "--size", "3x2", "--param", f"p={flag}") == expected


def test_a_hidden_loop_gives_way_to_a_name_of_the_users():
    f, x, y, outer = hl.Func("f"), hl.Var("x"), hl.Var("y"), hl.Var("outer")
    f[x, y] = x + 10 * y
    f.vectorize(x, 2)
    hidden = f._record.schedule.stages[0].loops[0].name.rpartition(".")[2]
    f.split(y, outer, hl.Var(hidden), 2).unroll(hl.Var(hidden))
    assert np.asarray(f.realize([2, 2])).tolist() == [[0, 1], [10, 11]]
    assert [loop.kind.value for loop in f._record.schedule.stages[0].loops[:3]] == ["vectorized", "for", "unrolled"]


def test_two_buffers_of_one_name():
    x, same = hl.Var("x"), np.int32([1, 1])

    def summed(a, b):
        f = hl.Func("f")
        f[x] = a[x] + b[x]
        return np.asarray(f.realize([2])).tolist()

    first = hl.Buffer(same, "k")
    assert summed(first, hl.Buffer(same, "k")) == summed(first, first.copy()) == [2, 2]
    with pytest.raises(hl.HalideError, match="both called k"):
        summed(first, hl.Buffer(np.int32([2, 2]), "k"))


@pytest.mark.parametrize(
    ("reach", "level", "status"), [(0, "gpu_threads(x, y)", 0), (1, "gpu_threads(x, y)", 2), (0, "serial(x)", 2)]
)
def test_a_register_belongs_to_one_thread(cli, spec, reach, level, status):
    text = spec(f"""
        tile, xi, yi = hl.Func("tile"), hl.Var("xi"), hl.Var("yi")
        tile[x, y] = x * 5 + y
        f[x, y] = tile[x, y] + tile[x + {reach}, y]
        f.gpu_tile(x, y, xi, yi, 4, 4)
        tile.compute_at(f, x).store_in(hl.MemoryType.Register).{level}
    """)
    result = cli("check", text, "--size", "8x8")
    assert (result.exit_code, "another thread wrote" in result.output) == (status, bool(status))


def test_bounds_that_are_only_loose_do_not_refuse_a_run():
    src, f, x = hl.Buffer(RAMP, "src"), hl.Func("f"), hl.Var("x")
    f[x] = src[x * x - 2 * x + 1]
    [result] = conformance.check(f, [5]).results
    assert (result.status, "asks for [-7, 17] of src" in result.message) == ("match", True)
    with pytest.raises(hl.HalideError, match="covers only"):
        f.realize([6])


def test_a_limit_of_our_analysis_stops_no_other_backend(cli, spec):
    Path("port.py").write_text(
        "import numpy as np\nclass Port:\n    def run(self, job):\n"
        "        at = (np.sin(np.arange(9, dtype='f4')) * 4).astype(int)\n"
        "        return job.inputs['a'][at - job.input_mins['a'][0]]\n"
    )
    text = spec('f[x] = hl.ImageParam(hl.UInt(8), 1, "a")[hl.i32(hl.sin(hl.f32(x)) * 4)]')
    result = cli("check", text, "--size", 9, "--backend", "replay", "--backend", "python:port.py:Port", "--json")
    replayed, ported = json.loads(result.stdout)["results"]
    assert (result.exit_code, replayed["status"], ported["status"]) == (3, "unavailable", "match")
    assert "refhalide cannot prove that the index of a" in replayed["message"]


def test_a_seeded_input_is_widened_to_what_halide_asks(cli, spec, halide, monkeypatch):
    monkeypatch.setattr("conformance.spec.binding.regions_seeded", lambda request: {})
    text = spec("""
        g = hl.Func("g")
        g[x] = hl.ImageParam(hl.UInt(8), 1, "a")[x]
        f[x] = g[x - x % 4]
        g.compute_root()
    """)
    result = cli("check", text, "--size", 8, "--backend", "halide")
    assert (result.exit_code, "data over [0, 7]" in result.stdout) == (0, True)


def test_seeded_data_keeps_the_region_of_plain_intervals(cli, spec):
    """Stored goldens depend on it."""
    assert (
        "data over [-1, 7]"
        in cli("check", spec('f[x] = hl.ImageParam(hl.UInt(8), 1, "a")[x - x % 2]'), "--size", 8).stdout
    )


def test_a_select_that_is_decided_over_the_region_needs_one_arm(agrees):
    body = """
g = hl.Func("g")
g[x] = x * x
f[x] = g[hl.select(x + 5 > 2, x + 4, -100)]
g.compute_root().bound_storage(x, 3)
"""
    assert agrees(body, "--size", 3) == [16, 25, 36]
