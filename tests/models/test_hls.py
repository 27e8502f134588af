"""Reuse buffers, banks, pipelines, and the C++ that holds them."""

import json
import runpy
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings

import conformance
import refhalide as hl
from conformance import strategies
from conformance.fuzz.agreement.measures import Survey
from refhalide.execute import replay
from refhalide.lower.banks import function_banks
from refhalide.view import trace

CONVOLVE = Path(__file__).parents[2] / "docs/examples/convolve.py"
# From HeteroCL's tutorial.
A = [
    [0, 5, 9, 2, 7, 3],
    [1, 1, 2, 6, 9, 3],
    [4, 8, 3, 9, 8, 4],
    [0, 4, 6, 3, 2, 9],
    [5, 8, 8, 5, 5, 3],
    [9, 3, 8, 7, 5, 8],
]
F = [[4, 6, 3], [0, 6, 2], [1, 7, 6]]
B = [[145, 187, 237, 208], [134, 134, 180, 214], [218, 213, 185, 184], [184, 220, 175, 177]]
x, y, xo, xi = hl.vars("x y xo xi")
TEN = np.arange(100, dtype=np.int32).reshape(10, 10) ** 2


@pytest.fixture
def hls(modelled):
    return partial(modelled, "hls")


@pytest.mark.parametrize(
    ("schedule", "reads", "buffers"),
    [
        ("plain", 144, {}),
        ("window", 72, {"window": [3, 3]}),
        ("lines", 36, {"lines": [6, 3]}),
        ("both", 36, {"lines": [6, 3], "window": [3, 3]}),
        ("banked", 36, {"lines": [6, 3], "window": [3, 3]}),
    ],
)
def test_the_worked_example(cli, cpp_compiler, schedule, reads, buffers):
    np.save("A.npy", np.int32(A))
    np.save("F.npy", np.int32(F))
    given = [f"{CONVOLVE}:{schedule}", "--input", "A=A.npy", "--input", "F=F.npy"]
    ran = cli("run", *given, "-o", "B.npy")
    assert ran.exit_code == 0, ran.output
    assert np.load("B.npy").tolist() == B
    found = json.loads(cli("explain", *given, "--json").stdout)
    assert found["inputs"]["A"]["loads"] == reads
    assert {name: each["allocation"] for name, each in found["funcs"].items() if name not in ("B", "sum")} == buffers
    assert cli("check", *given, "--backend", "replay", "--backend", "hls").exit_code == 0


@pytest.mark.parametrize(
    ("schedule", "interval", "limit"), [("banked", 1, None), ("both", 8, {"buffer": "window", "bank": []})]
)
def test_its_interval(cli, schedule, interval, limit):
    """Unpartitioned, the window's 6 shifts and 3 new values make 6 loads and 9 stores, on 2 ports."""
    result = cli("explain", f"{CONVOLVE}:{schedule}", "--model", "hls", "--json")
    [loop] = json.loads(result.stdout)["model"]["loops"]
    assert (loop["ii"], loop["trip_count"], loop["limited_by"], result.exit_code) == (interval, 36, limit, interval > 1)


def measured(f, size):
    request = f._request(size)
    return replay(request, sanitize=True), np.asarray(request.result)


def test_a_written_out_diagonal():
    src, f = hl.Buffer(TEN, "A"), hl.Func("f")
    f[x, y] = src[x, y] + src[x + 1, y + 1] + src[x + 2, y + 2]
    f.reuse_at(f.reuse_at(src, y, "lines"), x, "window")
    counts, values = measured(f, [8, 8])
    assert (values == TEN[:8, :8] + TEN[1:9, 1:9] + TEN[2:, 2:]).all()
    assert (counts.funcs["lines"].allocation, counts.funcs["window"].allocation, counts.inputs) == (
        (10, 3),
        (3, 3),
        {"A": 100},
    )


def test_a_guarded_tail_reads_no_further_than_it_did():
    src, f = hl.Buffer(TEN[0, :8].copy(), "A"), hl.Func("f")
    f[x] = src[x] + src[x + 1]
    f.split(x, xo, xi, 5, hl.TailStrategy.GuardWithIf).reuse_at(src, xi)
    counts, values = measured(f, [7])
    assert (values.tolist(), counts.inputs) == ((TEN[0, :7] + TEN[0, 1:8]).tolist(), {"A": 6 + 3})


def test_an_update_reuses_a_tuple():
    g, f, r = hl.Func("g"), hl.Func("f"), hl.RDom([(-1, 3)])
    g[x] = (x * x, 2 * x)
    f[x] = 0
    f[x] += g[x + r.x][0] - g[x + r.x][1]
    g.compute_root()
    f.update().reuse_at(g, x)
    counts, values = measured(f, [5])
    assert values.tolist() == [3 * i * i + 2 - 6 * i for i in range(5)]
    assert counts.funcs["g"].loads == 2 * 7


@pytest.mark.parametrize(("shape", "axis"), [([5, 2, 10], 0), ([10, 2, 5], 2)])
def test_a_split_and_reshaped_output(cpp_compiler, shape, axis):
    src, f = hl.Buffer(TEN), hl.Func("f")
    f[x, y] = src[x, y] + 1
    f.split(x, xo, xi, 5).reshape_storage(shape).partition_storage("complete", axis)
    assert (np.asarray(f.realize([10, 10])) == TEN + 1).all()
    conformance.assert_conforms(f, [10, 10], ["replay", "hls"])
    with pytest.raises(hl.ScheduleError, match="is 100 elements, and f is allocated as 10 x 9"):
        f.realize([10, 9])


@pytest.mark.parametrize(
    ("kind", "factor", "banks", "addresses"),
    [
        ("complete", None, [0, 1, 2, 3, 4, 5, 6], [0] * 7),
        ("block", 3, [0, 0, 0, 1, 1, 1, 2], [0, 1, 2, 0, 1, 2, 0]),
        ("cyclic", 3, [0, 1, 2, 0, 1, 2, 0], [0, 0, 0, 1, 1, 1, 2]),
    ],
)
def test_banks_and_addresses(kind, factor, banks, addresses):
    f = hl.Func("f")
    f[x] = x
    f.partition_storage(kind, x, factor)
    found = function_banks(hl.Pipeline(f)._freeze().functions[f._record.symbol], [7])
    assert (found.bank.tolist(), found.address.tolist()) == (banks, addresses)


def test_the_replay_really_goes_through_the_banks(monkeypatch):
    f = hl.Func("f")
    f[x] = x
    f.partition_storage("cyclic", x, 2)
    monkeypatch.setattr("refhalide.lower.banks._numbered", lambda indices, sizes: indices[0] // 2)
    assert np.asarray(f.realize([4])).tolist() == [3] * 4


@pytest.mark.parametrize(
    ("lines", "phrase"),
    [
        ("f[x, y] = src[x * x, y] + src[x, y]; f.reuse_at(src, x)", "not linear"),
        ("f[x, y] = src[hl.max(x, 1), y] + src[x + 1, y]; f.reuse_at(src, x)", "not linear"),
        ("f[x, y] = src[2 * x, y] + src[2 * x + 2, y]; f.reuse_at(src, x)", "stride of 2"),
        ("f[x, y] = src[5 - x, y] + src[6 - x, y]; f.reuse_at(src, x)", "stride of -1"),
        ("f[x, y] = src[x, y] + src[x + 1, y]; f.reuse_at(src, y)", "no overlap"),
        ("f[x, y] = src[x, x] + src[x + 1, x]; f.reuse_at(src, x)", "2 dimensions"),
        ("f[x, y] = src[x, y] + src[x + 1, y]; f.reuse_at(src, x); f.parallel(x)", "parallel loop"),
        ("f[x, y] = src[x, y] + src[x + 1, y + 1]; f.reuse_at(f.reuse_at(src, x), y)", "is not inside"),
        ("f[x, y] = src[x, y] + src[x + 1, y + 1]; f.reuse_at(src, y); f.reuse_at(src, x)", "already reuses"),
        ("f[x, y] = 0; f[x, y] += src[x, y] + src[x + 1, y]; f.reuse_at(src, x)", "use f.update"),
        ("g[x, y] = x; f[x, y] = g[x, y] + g[x + 1, y]; f.reuse_at(g, x)", "g is inlined"),
        ("g[x, y] = x; f[x, y] = g[x, y] + g[x + 1, y]; f.reuse_at(g.compute_at(f, x), x)", "computed inside"),
        ("f[x, y] = src[x, y] + src[x + 1, y]; f.reuse_at(src, x).compute_root()", "is a reuse buffer"),
        (
            "g[x, y] = y; f[x, y] = src[x, y] + src[x + 1, y] + g[x, y] + g[x, y + 1]; f.reuse_at(src, x);"
            "g.store_root().compute_at(f, x)",
            "early",
        ),
        ("f[x, y] = src[x, y]; src.reshape_storage([4, 4])", "an input"),
        ("f[x, y] = x; f.partition_storage('block', x)", "takes a factor"),
        ("f[x, y] = x; f.partition_storage('cyclic', 2, 2)", "no axis 2"),
        ("f[x, y] = x; f.vectorize(x, 2).pipeline(y, 0)", "at least 1"),
    ],
)  # fmt: skip
def test_refusals(cli, spec, lines, phrase):
    name = spec(f'src, g = hl.ImageParam(hl.Int(32), 2, "src"), hl.Func("g")\n{lines}')
    result = cli("run", name, "--size", "4x4", "-o", "f.npy")
    assert (result.exit_code, phrase in result.stderr, "p.py:5" in result.stderr) == (2, True, True), result.output


SUM = "r = hl.RDom([(0, 8)], 'r'); f[x, y] = hl.cast({0}, 0); f[x, y] += hl.cast({0}, src[x + r.x, y])\n"
FOUR = "f[x, y] = src[4 * x, y] + src[4 * x + 1, y] + src[4 * x + 2, y] + src[4 * x + 3, y]; f.pipeline(x)\n"


@pytest.mark.parametrize(
    ("lines", "interval", "trips", "limit"),
    [
        (FOUR, 2, 8, {"buffer": "src", "bank": []}),
        (FOUR + "src.partition_storage('cyclic', 0, 2)", 1, 8, None),
        (FOUR + "src.partition_storage('block', 0, 2)", 2, 8, {"buffer": "src", "bank": [0, 0]}),
        # Weights at fixed places need ports too.
        ("f[x, y] = src[x, y] * src[0, 0] + src[1, 0]; f.pipeline(x)", 2, 8, {"buffer": "src", "bank": []}),
        (SUM.format("hl.Int(32)") + "f.update().pipeline(r.x)", 1, 64, None),
        # Each sum waits 4 cycles for the one before, or for the one two before.
        (SUM.format("hl.Float(32)") + "f.update().pipeline(r.x)", 4, 64, {"buffer": "f", "bank": None}),
        (
            SUM.format("hl.Float(32)") + "f.update().reorder(y, r.x, x).pipeline(y)",
            2,
            64,
            {"buffer": "f", "bank": None},
        ),
        (SUM.format("hl.Float(32)") + "f.update().reorder(x, r.x).pipeline(x)", 1, 64, None),
        # Data may send all three lookups to one bank.
        (
            "g[x] = x; g.compute_root().partition_storage('cyclic', x, 4)\n"
            "f[x, y] = g[src[x, y]] + g[src[x, y] / 2] + g[src[x, y] / 3]; f.pipeline(x)",
            2,
            8,
            {"buffer": "g", "bank": [0]},
        ),
    ],
)
def test_intervals(hls, lines, interval, trips, limit):
    found = hls(lines, "4x2")
    assert [(each["ii"], each["trip_count"], each["limited_by"]) for each in found["loops"]] == [
        (interval, trips, limit)
    ]
    assert ("interval" in found["kinds"]) == (interval > 1)


def test_an_interval_that_is_asked_for_and_met(hls):
    assert hls(FOUR + "f.pipeline(x, ii=2)", "4x2")["kinds"] == {}


def test_the_cpp_has_its_pragmas_and_no_data(cli, cpp_compiler):
    assert cli("gen", f"{CONVOLVE}:banked", "-e", "hls", "-o", "out", "-f", "convolve").exit_code == 0
    lines = [line.strip() for line in Path("out/convolve.hls.cpp").read_text().splitlines()]
    assert {
        "void convolve(const int32_t A[6][6], const int32_t F[3][3], int32_t B[4][4]) {",
        "#pragma HLS array_partition variable=lines complete dim=1",
        "#pragma HLS pipeline II=1",
        "lines[2][x + 2] = A[y + 2][x + 2];",
    } <= set(lines)


def test_names_stay_names_and_fixed_reads_stay_reads(cli, spec, cpp_compiler):
    lines = 'src = hl.ImageParam(hl.UInt(8), 1, "int"); g = hl.Func("a\\n#error */ b")'
    lines += "; g[x] = src[x] * src[0]; g.compute_root(); f[x] = g[x]"
    assert cli("gen", spec(lines), "-e", "hls", "-o", ".", "--size", "4").exit_code == 0
    assert "int_[0]" in Path("f.hls.cpp").read_text()


@pytest.mark.parametrize(
    "lines",
    [
        "f[x] = src[x]; f.specialize(n[0] > 0).unroll(x, 2)",
        "f[x] = src[x + hl.clamp(n[0], 0, 8)]",
        "r = hl.RDom([(0, hl.clamp(n[0], 0, 8))]); f[x] = hl.sum(src[x + r.x])",
    ],
)
def test_code_that_would_suit_only_the_data_checked_is_not_written(cli, spec, cpp_compiler, lines):
    inputs = 'src, n = (hl.ImageParam(hl.Int(32), 1, name) for name in ("src", "n")); n.set(hl.Buffer(hl.Int(32), [1]))'
    result = cli("gen", spec(f"{inputs}\n{lines}"), "-e", "hls", "-o", "out", "--size", "4")
    assert (result.exit_code, "n[0] decides" in result.stdout, Path("out").exists()) == (3, True, False), result.output


def test_a_saturating_cast_to_bool(cpp_compiler):
    f = hl.Func("f")
    f[x] = hl.saturating_cast(hl.Bool(), hl.f32(x - 1) / 2)
    assert np.asarray(f.realize([4])).tolist() == [False, False, False, True]
    conformance.assert_conforms(f, [4], "hls")


def test_a_wrong_kernel_is_a_mismatch(monkeypatch, cpp_compiler):
    f = hl.Func("f")
    f[x] = (x - 3) / (x + 2)
    monkeypatch.setattr(
        "refhalide.interop.hls.writer.HELPERS", {"divide": "template <class T> T divide(T a, T b) { return a / b; }"}
    )
    assert conformance.check(f, [6], "hls").results[0].mismatches == 3


def test_real_halide_cannot_run_them(cli, halide):
    result = cli("check", f"{CONVOLVE}:banked", "--backend", "halide")
    assert (result.exit_code, "Halide has no reuse_at" in result.stdout) == (3, True)


def test_the_stepper_shows_the_shifts(monkeypatch):
    monkeypatch.setitem(sys.modules, "halide", hl)
    src, weights, f = runpy.run_path(str(CONVOLVE))["algorithm"]()
    f.reuse_at(src, x, "window")
    src.set(np.int32(A))
    weights.set(np.int32(A))
    sentences = [event.sentence for event in trace(f, [4, 4])]
    assert "window(0, 0) shifts: it takes the value of window(1, 0)." in sentences
    assert "window(2, 1) takes in A(3, 1)." in sentences


@pytest.mark.parametrize("start", range(0, 60, 20))
def test_random_stencils_in_the_replay(start):
    survey = Survey("values", "stencils", backends=("replay",))
    requests = list(map(survey.draw, range(start, start + 20)))
    assert [each.detail for request in requests for each in survey.outcomes(request) if each.label != "match"] == []
    assert sum(any(each.name == "reuse_at" for each in request.program.directives) for request in requests) >= 10


def test_random_programs_in_cpp(cli, cpp_compiler):
    found = json.loads(cli("fuzz", "--backend", "hls", "--examples", 25, "--json").stdout)
    assert set(found["statuses"]["hls"]) <= {"match", "unavailable"}
    assert found["statuses"]["hls"]["match"] >= 20


def test_the_strategy_has_them():
    src, f, seen = hl.ImageParam(hl.Int(32), 2, "src"), hl.Func("f"), set()
    f[x, y] = src[x, y] + src[x + 1, y + 2]
    src.set(TEN)

    @settings(max_examples=40)
    @given(strategies.schedules(f, [7, 6], hls=True))
    def holds(scheduled):
        seen.update(each.name for each in hl.Pipeline(scheduled)._freeze().directives)
        assert (np.asarray(scheduled.realize([7, 6])) == TEN[:6, :7] + TEN[2:8, 1:8]).all()

    holds()
    assert {"reuse_at", "partition_storage", "pipeline"} <= seen
