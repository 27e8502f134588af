"""The Hexagon model. Each expected figure is worked out beside its test."""

import json
import random
import xml.etree.ElementTree as ET
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import refhalide as hl
from conformance.fuzz.generation.dice import Dice
from conformance.fuzz.generation.profiles import profile_for
from conformance.fuzz.generation.requests import random_request
from refhalide.execute import replay
from refhalide.models.addresses import given, point_bytes
from refhalide.models.hexagon.work import Tally
from refhalide.models.iterations import Iterations, Run
from refhalide.support.limits import deep_recursion

COPY = "g[x, y] = src[x, y]; f[x, y] = g[x, y] + 1\n"
ROWS = COPY + "f.hexagon().vectorize(x, 128); g.compute_at(f, y).store_in(VTCM).vectorize(x, 128)\n"
DMA = ROWS + "g.hexagon_user_dma()"
STENCIL = "g[x, y] = src[x, y]; f[x, y] = g[x, y] + g[x, y + 2]; f.hexagon().vectorize(x, 128)\n"


@pytest.fixture
def hexagon(modelled):
    return partial(modelled, "hexagon-v75")


@pytest.mark.parametrize(
    ("schedule", "peak", "by_dma", "read_by_cores"),
    [
        # 512x512 has 32 strips of 16 rows. Each needs 18 rows, but for the first and the last: 574 in all.
        ("direct", 0, 0, 3 * 512 * 512),
        ("vtcm", 4 * 18 * 512, 0, 574 * 512),
        ("dma", 4 * 2 * 18 * 512, 574 * 512, 0),
    ],
)
def test_three_ways_to_move_the_same_rows(cli, schedule, peak, by_dma, read_by_cores):
    result = cli("check", f"soften:{schedule}", "--model", "hexagon-v75", "--json")
    report = json.loads(result.stdout)
    model = report["model"]
    assert (result.exit_code, [each["status"] for each in report["results"]]) == (0, ["match"])
    assert (model["vtcm_peak_bytes"], model["dma_bytes"], model["fits"]) == (peak, by_dma, True)
    assert model["accesses"].get("src", {"bytes": 0})["bytes"] == read_by_cores
    assert (model["estimate"]["overlap_saves_us"] > 0) == (schedule == "dma")
    assert model["findings"] + model["warnings"] == []


def test_a_whole_frame_does_not_fit_and_a_row_does(hexagon):
    whole = hexagon(ROWS + "g.compute_at(f, hl.Var.outermost())", "4096x2304")
    assert (whole["fits"], whole["vtcm_peak_bytes"]) == (False, 4096 * 2304)
    assert "g takes 9,437,184" in whole["kinds"]["vtcm-overflow"]["message"]
    rows = hexagon(ROWS, "4096x2304")
    assert (rows["fits"], rows["vtcm_peak_bytes"], rows["dispatches"], rows["kinds"]) == (True, 4096, 1, {})


def test_the_layout_is_aligned_and_sliced(hexagon):
    lines = """
        h[x, y] = hl.u16(src[x, y]); g[x, y] = src[x, y]; f[x, y] = g[x, y] + h[x, 0]
        h.compute_root().store_in(VTCM); g.compute_at(f, y).store_in(VTCM); f.parallel(y)
    """
    for rows, slices in ((9, 4), (3, 3)):
        layout = hexagon(lines, f"130x{rows}")["vtcm_layout"]
        assert [(each["func"], each["offset"], each["bytes"], each["slices"]) for each in layout] == [
            ("h", 0, 384, 1),
            ("g", 384, 256, slices),
        ]


def test_storage_is_freed_after_its_last_use(hexagon):
    lines = """
        a = hl.Func("a"); a[x, y] = src[x, y]; h[x, y] = a[x, y]; g[x, y] = h[x, y]; f[x, y] = g[x, y]{}
        for each in (a, h, g): each.compute_root().store_in(VTCM)
    """
    assert [hexagon(lines.format(more), "128x2")["vtcm_peak_bytes"] for more in ("", " + a[x, y]")] == [512, 768]


@pytest.mark.parametrize("place", ["1", "x * hl.Param(hl.Int(32), 'stride', 0)"])
def test_an_input_that_is_read_at_one_place_is_still_copied(hexagon, place):
    assert hexagon(f"f[x, y] = x + src[{place}, 0]; f.hexagon()", "4x4")["copies"][0]["buffer"] == "src"


@pytest.mark.parametrize(("stride", "warns"), [(256, False), (200, True)])
def test_an_inputs_own_stride_decides_its_alignment(hexagon, stride, warns):
    lines = (
        f"src.set(hl.Buffer(hl.UInt(8), [{stride}, 4]).cropped(0, 0, 130)); f[x, y] = src[x, y]; f.vectorize(x, 128)"
    )
    assert ("unaligned" in hexagon(lines, "128x4")["kinds"]) == warns


def test_hoisted_storage_stays_live(hexagon):
    lines = """
        g[x, y] = src[x, y]; h[x, y] = src[x, y]; f[x, y] = g[x, y]; f[x, y] += h[x, y]
        g.compute_at(f, y).store_in(VTCM); h.compute_at(f, y).store_in(VTCM)
    """
    assert hexagon(lines, "128x2")["vtcm_peak_bytes"] == 128
    assert hexagon(lines + "g.hoist_storage_root()", "128x2")["vtcm_peak_bytes"] == 256


def test_a_root_producer_stays_on_the_host(hexagon):
    lines = "g[x, y] = hl.u16(src[x, y]); f[x, y] = hl.u8(g[x, y] / 2); f.hexagon()\n"
    root = hexagon(lines + "g.compute_root()", "20x10")
    assert (root["runs_on"], root["dispatches"]) == ({"g": "host", "f": "dsp"}, 1)
    assert root["copies"] == [{"buffer": "g", "to": "dsp", "bytes": 400}, {"buffer": "f", "to": "host", "bytes": 200}]
    inside = hexagon(lines + "g.compute_at(f, y)", "20x10")
    assert inside["runs_on"] == {"g": "dsp", "f": "dsp"}
    assert (inside["copies"][0], inside["kinds"]) == ({"buffer": "src", "to": "dsp", "bytes": 200}, {})


def test_only_what_is_dirty_is_copied(hexagon):
    both = hexagon("g[x, y] = src[x, y]; f[x, y] = g[x, y] + src[x, y]; f.hexagon(); g.compute_root().hexagon()", "8x4")
    assert (both["dispatches"], both["bytes_to_dsp"], both["bytes_to_host"]) == (2, 32, 32)
    assert "Fuse them" in both["kinds"]["several-calls"]["message"]
    # The host's update needs the DSP's values back, and is then the one to have written them.
    update = hexagon("f[x, y] = src[x, y]; f[x, y] += 1; f.hexagon(x)", "8x4")
    assert (update["dispatches"], update["bytes_to_dsp"], update["bytes_to_host"]) == (4, 32, 32)


@pytest.mark.parametrize(
    ("target", "mode", "copied"),
    [
        ("arm-64-android-hvx", "device offload", 256),
        ("arm-64-linux-hvx", "device offload", 256),
        ("host-hvx", "simulator offload", 256),
        ("hexagon-32-noos-hvx", "simulator standalone", 0),
        ("hexagon-32-qurt-hvx", "device standalone", 0),
    ],
)
def test_the_target_gives_the_mode(hexagon, target, mode, copied):
    found = hexagon(ROWS, "128x2", "--target", target)
    assert (found["mode"], found["bytes_to_dsp"]) == (mode, copied)


@pytest.mark.parametrize(
    ("kind", "count", "faulty", "sound", "size"),
    [
        # Two rows of 128 are stored one at a time.
        ("scalar-vtcm", 256, COPY + "f.hexagon().vectorize(x, 128); g.compute_at(f, y).store_in(VTCM)", ROWS, "128x2"),
        # Rows of 192 bytes: the second starts 64 off, and is stored as one vector.
        (
            "unaligned",
            1,
            "g[x, y] = src[x, y]; f[x, y] = g[x, y]; g.compute_root().bound_storage(x, 192).vectorize(x, 128)",
            "g[x, y] = src[x, y]; f[x, y] = g[x, y]; g.compute_root().bound_storage(x, 192).vectorize(x, 128)"
            ".align_storage(x, 128)",
            "128x2",
        ),
        ("short-vectors", 4, *(f"f[x, y] = hl.u{n}(x); f.vectorize(x, 64)" for n in (8, 16)), "128x2"),
        ("vtcm-output", 1, ROWS + "f.store_in(VTCM)", ROWS, "128x2"),
        ("vtcm-on-host", 1, ROWS + "g.compute_root()", ROWS + "g.compute_root().hexagon()", "128x2"),
        ("dma-on-host", 1, DMA + ".compute_root()", DMA, "128x2"),
    ],
)  # fmt: skip
def test_a_remark_and_its_cure(hexagon, kind, count, faulty, sound, size):
    assert hexagon(faulty, size)["kinds"][kind]["count"] == count
    assert kind not in hexagon(sound, size)["kinds"]


def test_dma_needs_v68(hexagon):
    lines = ROWS + "g.hexagon_user_dma()"
    assert "dma-too-early" in hexagon(lines, "128x2", "--target", "arm-64-android-hvx-hvx_v66")["kinds"]
    assert hexagon(lines, "128x2", "--target", "arm-64-android-hvx-hvx_v68")["kinds"] == {}


@pytest.mark.parametrize(
    ("lines", "phrase"),
    [
        ("g[x, y] = src[x, y] + 1", "plain copy"),
        ("g[x, y] = src[y, x]", "plain copy"),
        ("g[x, y] = hl.BoundaryConditions.repeat_edge(src)[x, y]", "plain copy"),
        ("g[x, y] = src[x, y]; g[x, y] += 1", "plain copy"),
        ("g[x, y] = src[x, y]; g.split(x, xo, xi, 4, hl.TailStrategy.RoundUp)", "wholly inside its source"),
        (
            "h[x, y] = src[x, y]; h.compute_root(); g[x, y] = h[x, y]; g.split(x, xo, xi, 4, hl.TailStrategy.RoundUp)",
            r"copies \[0, 7\] of h, which holds only \[0, 5\]",
        ),
    ],
)
def test_what_dma_cannot_copy(lines, phrase):
    names = dict(zip(["x", "y", "xo", "xi", "f", "g", "h"], [*hl.vars("x y xo xi"), *hl.funcs("f g h")], strict=True))
    names |= {"hl": hl, "src": hl.Buffer(np.zeros((6, 6), np.uint8))}
    exec(f"{lines}; f[x, y] = g[x, y]; g.compute_root().hexagon_user_dma()", names)
    with pytest.raises(hl.HalideError, match=phrase):
        names["f"].realize([6, 6])


@pytest.mark.parametrize(
    ("buffering", "lead"),
    [
        ("", None),
        (".async_().hoist_storage(f, hl.Var.outermost())", None),
        (".hoist_storage(f, hl.Var.outermost()).ring_buffer(2)", None),
        (".async_().hoist_storage(f, hl.Var.outermost()).ring_buffer(3)", 2),
        # The window is 3 rows, so a fold of n has room for n - 3 more. Two more steps only warm it up.
        (".async_().store_at(f, hl.Var.outermost()).fold_storage(y, 8)", 7),
    ],
)
def test_how_far_a_transfer_runs_ahead(cli, spec, hexagon, buffering, lead):
    found = hexagon(f"{STENCIL}g.compute_at(f, y).store_in(VTCM).hexagon_user_dma(){buffering}", "256x20")
    assert found["kinds"] == {}
    assert (found["estimate"]["overlap_saves_us"] > 0) == bool(lead)
    text = cli("explain", "p.py:f", "--size", "256x20", "--model", "hexagon-v75").stdout
    assert (f"may run {lead} steps ahead" if lead else "Its consumer waits") in text


def test_a_transfer_into_rows_that_are_being_read(cli, hexagon):
    """Stored once and never slid, each of 3 tiles shares two rows with the next, whose transfer may be under way."""
    lines = """
        g[x, y] = src[x, y]; f[x, y] = g[x, y] + g[x, y + 2]
        f.hexagon().tile(x, y, xo, yo, xi, yi, 128, 4).fuse(xo, yo, c).vectorize(xi)
        g.compute_at(f, c).store_in(VTCM).hexagon_user_dma().async_()"""
    found = hexagon(lines + ".store_at(f, hl.Var.outermost())", "256x12")["kinds"]["in-flight"]
    assert found["count"] == 4
    assert "reads [0, 127] x [0, 5] while a later transfer writes [0, 127] x [4, 9]" in found["message"]
    assert "and 0 at the latest" in cli("explain", "p.py:f", "--size", "256x12", "--model", "hexagon-v75").stdout
    assert hexagon(lines + ".hoist_storage(f, hl.Var.outermost()).ring_buffer(2)", "256x12")["kinds"] == {}


def test_what_a_core_wrote_is_flushed(hexagon):
    lines = """
        h[x, y] = src[x, y] + 1; g[x, y] = h[x, y]; f[x, y] = g[x, y]
        g.compute_at(f, y).store_in(VTCM).hexagon_user_dma(); h"""
    flushes = [hexagon(lines + each, "8x5")["flushes"] for each in (".compute_root()", ".compute_at(f, y)")]
    assert flushes == [[{"buffer": "h", "before": "g", "count": count}] for count in (1, 5)]
    assert hexagon(lines + ".compute_root().store_in(VTCM)", "8x5")["flushes"] == []


def test_the_timeline_adds_up(hexagon):
    """Each of 10 rows takes 2 us to fetch, and 5 to use: 1 for memory, and a cycle for each load, sum and store."""
    figures = "dsp_mhz = 1\ncall_us = 7\ndma_start_us = 1\ndma_gb_per_s = 0.128\nmemory_gb_per_s = 0.128\n"
    Path("m.toml").write_text(f'version = 1\nmodel = "hexagon-v75"\n{figures}')
    lines = (
        ROWS.replace("+ 1", "+ 1 + 2")
        + "g.hexagon_user_dma().async_().hoist_storage(f, hl.Var.outermost()).ring_buffer(2)"
    )
    more = ["--model", "m.toml", "--target", "hexagon-32-qurt-hvx", "--timeline", "t.svg"]
    estimate = hexagon(lines, "128x10", *more)["estimate"]
    assert estimate == {
        "total_us": pytest.approx(7 + 2 + 10 * 5),
        "bound": "compute",
        "overlap_saves_us": pytest.approx(18),
    }
    texts = [each.text for each in ET.parse("t.svg").iter() if each.text]
    assert {"DMA 0", "HVX 0", "An estimate from the model's figures, and not a measurement"} <= set(texts)
    Path("m.toml").write_text(f'version = 1\nmodel = "hexagon-v75"\n{figures}'.replace("start_us = 1", "start_us = 9"))
    slow = hexagon(lines, "128x10", *more)["estimate"]
    assert (slow["bound"], slow["total_us"]) == ("transfer", pytest.approx(7 + 10 * 10 + 5))


@pytest.mark.parametrize(("size", "tiles", "pays"), [(8, 1, False), (33, 4, None), (65, 9, True)])
def test_matrix_products(hexagon, size, tiles, pays):
    Path("m.toml").write_text('version = 1\nmodel = "hexagon-v75"\nhmx_pays_from = 64\nhmx_loses_up_to = 16\n')
    lines = "r = hl.RDom([(0, 70)]); f[x, y] = 0; f[x, y] += hl.i32(src[r.x, y]) * src[x, r.x]"
    [found] = hexagon(lines, f"{size}x{size}", "--model", "m.toml")["matrix_products"]
    assert (found["shape"], found["tiles"], found["hmx_pays"]) == ([size, size, 70], tiles, pays)


def test_a_convolution_is_no_matrix_product(hexagon):
    lines = "r = hl.RDom([(0, 3)]); f[x, y] = hl.sum(src[x + r.x, y] * src[r.x, 0])"
    assert hexagon(lines, "8x8")["matrix_products"] == []


def test_check_and_step_report_a_finding(cli, spec, hexagon):
    Path("m.toml").write_text('\ufeffversion = 1\r\nmodel = "hexagon-v75"\r\nvtcm_bytes = 100\r\n')
    hexagon(ROWS, "128x2")
    given = ["p.py:f", "--size", "128x2", "--model"]
    checked = cli("check", *given, "m.toml", "--json")
    assert (checked.exit_code, [each["status"] for each in json.loads(checked.stdout)["results"]]) == (
        1,
        ["match", "fault"],
    )
    stepped = cli("step", *given, "m.toml", "--html", "p.html")
    assert (stepped.exit_code, "VTCM overflows" in stepped.stdout) == (1, True)
    assert cli("step", *given, "hexagon-v75", "--html", "p.html").exit_code == 0


@pytest.mark.parametrize(
    ("text", "status", "phrase"),
    [
        ('model = "hls"', 2, "version = 1"),
        ('version = 2\nmodel = "hls"', 3, "version 2"),
        ('version = 1\nmodel = "hls"\nprots = 1', 2, "no figure prots"),
        ('version = 1\nmodel = "hls"\nports = 0', 2, "at least 1"),
        ('version = 1\nmodel = "hexagon-v75"\ndsp_mhz = nan', 2, "a positive number"),
        ("version = [", 2, "not valid TOML"),
    ],
)
def test_a_bad_file_of_figures(cli, text, status, phrase):
    Path("m.toml").write_text(text)
    result = cli("explain", "blur", "--model", "m.toml")
    assert (result.exit_code, phrase in result.stderr, "m.toml" in result.stderr) == (status, True, True)


def test_the_short_form_of_prefetch(hexagon, cli, native_tools):
    short, long = (
        hexagon(COPY + f"f.prefetch(src, {each})", "8x6")["all"]["loop_nest"] for each in ("y, y, 2", "y, 2")
    )
    assert "prefetch src [0, 7] x [y + 2, y + 2]" in short
    assert short == long
    assert cli("check", "p.py:f", "--size", "8x6", "--backend", "halide", "--backend", "hvx").exit_code == 0


def test_real_halide_is_given_an_ordinary_copy(cli, hexagon, native_tools):
    lines = ROWS.replace(".hexagon()", "") + "g.hexagon_user_dma().async_().hoist_storage_root().ring_buffer(2)"
    hexagon(lines, "200x4")
    result = cli("check", "p.py:f", "--size", "200x4", "--backend", "halide", "--backend", "hvx")
    assert (result.exit_code, result.stdout.count("g was an ordinary copy")) == (0, 2), result.output


def program_without_memoize(dice):
    """The model counts a memoized region each time that it is asked for."""
    while True:
        request = random_request(dice, profile_for("cpu"))
        if not any(each.name == "memoize" for each in request.program.directives):
            return request


@pytest.mark.parametrize("seed", range(30))
def test_the_counts_are_the_replays(seed):
    request = program_without_memoize(Dice(random.Random(seed).randrange))
    program, run, moved = request.program, Run.of(request), Counter()
    with deep_recursion(), np.errstate(all="ignore"):
        for statement in run.body():
            for work in Tally(run)(statement, Iterations(run.bind), given(run), True):
                moved.update({target: each.counts["bytes"] for target, each in work.traffic.items()})
    loads = replay(request).inputs
    assert {program.names[image]: moved[image] // point_bytes(program, image) for image in program.images} == loads
