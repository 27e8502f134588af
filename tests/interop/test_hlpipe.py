"""Pipelines that real Halide has serialised."""

import json
import os
import random
import struct
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import refhalide as hl
from conformance.fuzz.agreement import serialised
from conformance.fuzz.agreement.measures import Survey
from refhalide.interop.hlpipe import deserialize_pipeline, layout
from refhalide.interop.hlpipe.tables import File
from refhalide.view import trace

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
BLUR = """
    src, k = hl.ImageParam(hl.UInt(8), 2, "src"), hl.Param(hl.UInt(8), "k", 3)
    table = hl.Buffer(np.arange(256, dtype=np.uint8)[::-1].copy())
    r = hl.RDom([(-1, 3)], "r")
    r.where(r.x != 0)
    g[x, y] = (hl.u16(0), 1.0)
    g[x, y] = (g[x, y][0] + hl.BoundaryConditions.repeat_edge(src)[x + r.x, y], hl.sqrt(g[x, y][1] + 1))
    f[x, y] = hl.saturating_add(table[hl.u8(g[x, y][0] / 2)], k) + hl.u8(g[x, y][1])
    f.split(x, x, xi, 4).vectorize(xi).prefetch(src, y, y, 1).specialize(k > 1).unroll(xi)
    g.in_(f).compute_at(f, y)
    g.store_root().compute_at(f, y).fold_storage(y, 2)
"""


@pytest.mark.parametrize("start", range(0, 40, 20))
def test_random_programs_give_the_same_values_and_stores(halide, start):
    verdicts = [each.label for number in range(start, start + 20) for each in Survey("hlpipe", "any").run(number)]
    assert set(verdicts) - {serialised.FACTORED} == {"same"}


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("f[x] = hl.strict_float(hl.f32(x) / 3 + 1)", np.float32([0, 1, 2, 3]) / np.float32(3) + 1),
        ("f[x] = hl.select(x == 0, hl.Float(32).max(), hl.f32(-0.5))", [np.inf, -0.5, -0.5, -0.5]),
        ("f[x] = hl.require(x < 9, 2 * x, x)", [0, 2, 4, 6]),
        ("f[x] = hl.mux(x, [5, 6, 7]) + hl.i32(hl.floor(x / 2.0))", [5, 6, 8, 8]),
        ("f[x] = hl.argmax((r := hl.RDom([(0, 4)])).x % (x + 1))[0]", [0, 1, 2, 3]),
        ("f[x] = x; f[x] = hl.select(x > 1, hl.undef(hl.Int(32)), 9)", [9, 9, 2, 3]),
        ("f[x] = 0; f[x] += (r := hl.RDom([(0, 5)])).x * x; f.update().rfactor(r.x, u)", [0, 10, 20, 30]),
        (
            "f[x] = 0; f[x] += (r := hl.RDom([(0, 5)])).x * x; o, i = hl.RVar('o'), hl.RVar('i');"
            "f.update().split(r.x, o, i, 3).rfactor(i, u)",
            [0, 10, 20, 30],
        ),
        ("g[x] = x; h[x] = g[x] + 1; f[x] = h[x] * g[x]; g.clone_in(h).compute_root()", [0, 2, 6, 12]),
        ("g[x] = x; w = g.in_(); f[x] = w[x] + g[x]; w.compute_root()", [0, 2, 4, 6]),
        ("b = hl.Buffer(a := np.arange(24).reshape(4, 6)).cropped(0, 2, 2); f[x] = b[3, x]", [3, 9, 15, 21]),
        ("a = np.arange(8, dtype='i4').reshape(4, 2); b = hl.Buffer(a.T); f[x] = b[x, 1]", [1, 3, 5, 7]),
        ("a = np.arange(8, dtype='i4').reshape(4, 2); b = hl.Buffer(a[::-1]); f[x] = b[1, x]", [7, 5, 3, 1]),
        ("f[x] = x; f.bound(x, 0, f.output_buffer().width())", [0, 1, 2, 3]),
    ],
)  # fmt: skip
def test_values(serialise, body, expected):
    got = np.asarray(deserialize_pipeline(serialise(body)).realize([4]))
    assert got.tobytes() == np.asarray(expected, got.dtype).tobytes()


def test_messages_and_requirements_are_kept(serialise, capsys):
    limit = hl.Param(hl.Int(32), "limit", 1)
    body = """
        limit = hl.Param(hl.Int(32), "limit")
        f[x] = hl.print_when(x == 1, 10 * x, "at", x)
        out = hl.Pipeline(f)
        out.add_requirement(limit < 2, "too high:", limit)
    """
    pipeline = deserialize_pipeline(serialise(body), {"limit": limit})
    assert list(np.asarray(pipeline.realize([3]))) == [0, 10, 20]
    assert capsys.readouterr().out == "10 at 1\n"
    limit.set(5)
    with pytest.raises(hl.HalideError, match="too high: 5"):
        pipeline.realize([3])


def test_an_output_keeps_its_constraints(serialise):
    pipeline = deserialize_pipeline(
        serialise("f[x] = x; d = f.output_buffer().dim(0); d.set_extent(d.extent() / 8 * 8)")
    )
    assert pipeline.realize([8])[7] == 7
    with pytest.raises(hl.HalideError, match="extent"):
        pipeline.realize(hl.Buffer(hl.Int(32), [9]))


def test_an_input_of_another_type_is_refused(serialise):
    with pytest.raises(hl.HalideError, match="src is a 2-dimensional image of uint8, and the one given is a Param"):
        deserialize_pipeline(serialise(BLUR), {"src": hl.Param(hl.UInt(8), "src")})


def test_every_command_takes_one(serialise, cli, monkeypatch):
    Path("p.hlpipe").write_bytes(serialise(BLUR))
    given = ["p.hlpipe", "--size", "9x5", "--param", "k=3"]
    result = cli("check", *given, "--backend", "replay", "--backend", "halide")
    assert result.exit_code == 0, result.output
    assert "no constraints of its inputs" in result.stdout
    assert "Pass --param k=VALUE" in cli("check", *given[:3]).stderr
    monkeypatch.setenv("REFHALIDE_HALIDE_PYTHON", "no-such-python")
    for command in (["run", "-o", "f.png"], ["explain"], ["step", "--html", "p.html"], ["fuzz", "--examples", 3]):
        assert cli(*command, *given).exit_code == 0
    Path("manifest.toml").write_text('version = 1\n[golden.p]\nspec = "p.hlpipe"\nsize = [9, 5]\nparams = {k = 3}\n')
    assert [cli("golden", verb, ".").exit_code for verb in ("check", "update", "check")] == [1, 0, 0]


@pytest.mark.parametrize(
    ("old", "new", "status", "phrase"),
    [
        (b"18.0.1", b"22.0.0", 3, "serialisation version 22.0.0"),
        (b"saturating_add", b"saturating_xyz", 3, "the intrinsic saturating_xyz"),
        (b"sqrt_f32", b"cbrt_f32", 3, "the extern function cbrt_f32"),
        (b"18.0.1", b"\xff8.0.1", 2, "p.hlpipe is damaged"),
    ],
)
def test_what_is_unknown_is_named(serialise, cli, old, new, status, phrase):
    Path("p.hlpipe").write_bytes(serialise(BLUR).replace(old, new))
    result = cli("explain", "p.hlpipe")
    assert (result.exit_code, phrase in result.stderr) == (status, True), result.stderr


def test_the_stepper_spells_out_the_schedule(serialise):
    body = "g[x] = x; f[x] = g[x] + g[x + 1]; f.split(x, x, xi, 2).unroll(xi); g.compute_at(f, x)"
    recorded = trace(deserialize_pipeline(serialise(body)), [4])
    assert [each.text for each in recorded._schedule] == [
        "f.split(x, x, xi, 2, ShiftInwards).unroll(xi)",
        "g.compute_at(f, x)",
    ]


def test_an_extern_stage_is_unsupported(serialise):
    with pytest.raises(hl.UnsupportedError, match="calls the extern stage sort"):
        deserialize_pipeline(serialise('g.define_extern("sort", [], hl.Int(32), 1); f[x] = g[x]'))


def test_three_thousand_terms(serialise):
    body = """
        total = x
        for i in range(3000):
            total = total + (x + i) % 3
        f[x] = total
    """
    assert list(np.asarray(deserialize_pipeline(serialise(body)).realize([2]))) == [3000, 3001]


def test_a_damaged_file_is_an_error_and_never_a_traceback(serialise):
    data, dice = serialise(BLUR), random.Random(0)
    outcomes = {serialised.fate_of(serialised.damaged(data, dice)) for _ in range(400)}
    assert outcomes == {"refused", "runs"}


def test_sharing_cannot_make_a_small_file_endless(serialise):
    """Each sum's second operand is pointed at its first, so the tree doubles at each of 60 levels."""
    data = bytearray(serialise("e = x\nfor _ in range(60): e = e + 1\nf[x] = e"))
    file = File(bytes(data))
    [(tag, at)] = file.root("Pipeline").tables("funcs", "Func")[0].table("pure", "Definition").unions("values")
    while layout.EXPRESSIONS.split()[tag] == "add":
        tag_a, a, tag_b, b = (at + offset for offset in file.vtable(at))
        tag, at = data[tag_a], file.follow(a)
        data[tag_b], data[b : b + 4] = tag, struct.pack("<I", at - b)
    with pytest.raises(hl.HalideError, match="overlap"):
        deserialize_pipeline(bytes(data))


def test_a_cpp_generator_that_prefetches_for_hvx(cli, native_tools, cpp_compiler, halide):
    """The commands are those of docs/guides/existing.md."""
    block = (EXAMPLES.parent / "guides/existing.md").read_text().split("```sh\n# C++\n")[1].split("```")[0]
    build, _, check = block.partition("refhalide check")
    Path("edges_generator.cpp").write_text((EXAMPLES / "edges_generator.cpp").read_text())
    activated = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(["sh", "-ec", textwrap.dedent(build)], check=True, env=activated)
    image = np.random.default_rng(0).integers(0, 256, (9, 200), np.uint8)
    np.save("src.npy", image)
    result = cli("check", *check.split(), "--input", "src=src.npy", "--json")
    results = json.loads(result.stdout)["results"]
    assert [(each["backend"], each["status"]) for each in results] == [("replay", "match"), ("hvx", "match")]
    assert "vabsdiff" in results[1]["message"]
    assert cli("run", "edges.hlpipe", "--param", "threshold=8", "--input", "src=src.npy", "-o", "o.npy").exit_code == 0
    p = np.pad(image.astype(int), 1, "edge")
    total = abs(p[1:-1, 2:] - p[1:-1, :-2]) + abs(p[2:, 1:-1] - p[:-2, 1:-1])
    assert (np.load("o.npy") == np.maximum(np.minimum(total, 255) - 8, 0)).all()
    assert "prefetch" in [each.name for each in deserialize_pipeline("edges.hlpipe")._freeze().directives]
