"""The fused schedule, on the replay and on real Halide."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from frame_samples import FORMATS, computed, random_frame

import conformance
import refhalide as hl
from refhalide.operators import ingest

FUSED = Path(__file__).parents[2] / "docs" / "examples" / "fused.py"


@pytest.mark.parametrize(("name", "size"), [("build", "50x4x3"), ("swapped", "4x54x3")])
def test_the_example_equals_the_oracle_where_the_tile_does_not_divide(cli, name, size):
    (result,) = json.loads(cli("check", f"{FUSED}:{name}", "--size", size, "--full", "--json").stdout)["results"]
    assert (result["status"], result["plain_points"], result["unchecked_points"]) == ("match", 0, 0)


@pytest.mark.parametrize(("name", "middle"), [("build", {"box3x3": 52}), ("swapped", {"box5x5": 50})])
def test_each_stage_is_stored_with_its_halo(cli, name, middle):
    funcs = json.loads(cli("explain", f"{FUSED}:{name}", "--size", "100x50x3", "--json").stdout)["funcs"]
    sides = {"ingest_nv12": 54, "box3x3": 48, "box5x5": 48} | middle
    expected = {name: [side, side, 3] for name, side in sides.items()} | {"exgest_nv12": [100, 50, 3]}
    assert {name: each["allocation"] for name, each in funcs.items()} == expected


@pytest.mark.parametrize("format", FORMATS)
def test_1080p_is_one_kernel_of_40_by_23_blocks(capsys, format):
    ingest(format, (1920, 1080)).box_blur(3).exgest(format, tile=(48, 48)).print_loop_nest()
    loops = re.findall(r"gpu_(block|thread) \S+ in \[0, (\d+)\]", capsys.readouterr().err)
    assert loops == [("block", "22"), ("block", "39"), *[("thread", "15")] * 6]


def test_pointwise_steps_are_inlined_and_name_what_is_stored(cli, spec):
    body = """
        from refhalide.operators import ingest
        chain = ingest("nv12", (16, 8)).convert_colour("bt709", "rgb").sharpen().affine(num=2).sharpen()
        f = chain.resize((8, 4)).exgest("rgb24", tile=(4, 4))
        """
    explained = json.loads(cli("explain", spec(body), "--json").stdout)
    assert explained["size"] == [8, 4, 3]
    stored = {"ingest_nv12_to_rgb", "sharpen_affine", "sharpen_2", "resize_across", "resize", "exgest_rgb24"}
    assert set(explained["funcs"]) == stored


@pytest.mark.parametrize("tile", [(6, 2), (18, 20), (48, 48)])
def test_tiles_keep_the_answer_of_a_long_chain(tile):
    chain = ingest("p010", (26, 22)).gaussian(1.2).resize((38, 14), "lanczos3").gamma("hlg").median("plus")
    samples = random_frame("p010", 26, 22)
    untiled = computed(chain, "v210", samples, (38, 14))
    np.testing.assert_array_equal(computed(chain, "v210", samples, (38, 14), tile), untiled)


def test_a_chain_can_be_continued_in_two_ways():
    start, samples = ingest("rgb24").affine(num=-1, post=255), random_frame("rgb24", 5, 3)
    np.testing.assert_array_equal(computed(start.affine(num=-1, post=255), "rgb24", samples), samples)
    np.testing.assert_array_equal(computed(start, "rgb24", samples), 255 - samples)


def test_the_example_matches_on_opencl(cli, halide, opencl):
    done = cli("check", f"{FUSED}:build", "--size", "52x50x3", "--backend", "halide:host-opencl")
    assert done.exit_code == 0, done.output
    assert "built it from fused.py" in done.output and "no GPU loops" not in done.output


def test_a_resize_takes_its_table_to_the_gpu(cli, spec, halide, opencl):
    body = """
        from refhalide import operators
        chain = operators.ingest("p010", (8, 6)).resize((10, 4), "catmull_rom").convert_colour("bt709", "rgb", bits=8)
        f = chain.exgest("rgb24", tile=(4, 4))
        """
    done = cli("check", spec(body), "--backend", "halide:host-opencl")
    assert done.exit_code == 0, done.output


def test_an_untiled_chain_runs_on_hexagon(cli, spec, native_tools):
    body = """
        import refhalide.operators as operators
        f = operators.ingest("nv12", (6, 4)).median("plus").exgest("nv12")
        """
    done = cli("check", spec(body), "--backend", "hvx")
    assert done.exit_code == 0 and "built it from p.py" in done.output, done.output


def test_the_rest_of_refhalide_cannot_stand_in_for_halide(cli, spec, halide):
    done = cli("check", spec("from refhalide.lang import handles\nf[x] = x"), "--size", "2", "--backend", "halide")
    assert done.exit_code == 2 and "No module named 'refhalide.lang'" in done.output


def test_an_odd_size_is_refused_from_python_too():
    chain = ingest("nv12")
    chain.input.set(hl.Buffer(random_frame("nv12", 6, 4)))
    with pytest.raises(hl.HalideError, match="must have extent 4 in dimension 0, and has 5"):
        chain.exgest("nv12").realize([5, 4, 3])
    conformance.assert_conforms(chain.exgest("nv12"), [6, 4, 3])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("ingest('nv21')", "no frame format 'nv21'. There are rgb24, "),
        ("ingest('nv12', (1920, 1081))", "height of a frame of nv12 must be .* of 2, such as 1080 or 1082"),
        ("ingest('nv12', 1920)", "size must be a positive whole width and height"),
        ("ingest('nv12').exgest('nv12', tile=(47, 48))", "width of a tile of nv12 .* such as 46 or 48, and it is 47"),
        ("ingest('v210').exgest('v210', tile=(32, 1))", "multiple of 6, such as 30 or 36"),
        ("ingest('nv12', (8, 8)).resize((5, 4)).exgest('nv12')", "such as 4 or 6, and it is 5"),
        ("ingest('p010').exgest('nv12')", "ends in 10-bit YUV, and nv12 holds 8-bit YUV"),
        ("ingest('nv12').exgest('rgb24')", "ends in 8-bit YUV, and rgb24 holds 8-bit RGB"),
        ("ingest('nv12').convert_colour('rgb', 'bt709')", "holds YUV here"),
        ("ingest('nv12').convert_colour('bt709', 'rgb', bits=12)", "one of 8, 10, 16"),
        ("ingest('nv12').box_blur(3, 4)", "must be odd"),
        ("ingest('nv12').gaussian(1.25)", "in tenths"),
        ("ingest('nv12').gaussian(15)", "from 0.1 to 10"),
        ("ingest('nv12').median(3)", "one of 'plus', '3x3', 'round', '5x5'"),
        ("ingest('nv12').sharpen(float('nan'))", "finite number"),
        ("ingest('nv12').resize((4, 4))", "needs the frame's size"),
        ("ingest('nv12', (8, 8)).resize((20_000, 4))", "up to 16,384"),
        ("ingest('nv12').affine(den=(1, 0, 1))", "must not be 0"),
        ("ingest('nv12').affine(num=(1, 2))", "one for each of 3 channels"),
    ],
)
def test_a_mistake_gets_its_cause_and_the_users_line(cli, spec, call, message):
    done = cli("check", spec(f"from refhalide.operators import ingest\nf = {call}"))
    assert done.exit_code == 2 and re.search(message, done.output) and "p.py:5" in done.output, done.output
