"""Raw frames on the command line."""

import json
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest
from frame_samples import planes_of, random_frame

from conformance.images.reading import read_image
from conformance.images.writing import write_image

SAMPLES = random_frame("nv12", 6, 4)
Y, U, V = planes_of(SAMPLES, "nv12")
NV12, PLANAR = Y.tobytes() + np.stack([U, V], -1).tobytes(), Y.tobytes() + U.tobytes() + V.tobytes()
SOURCE = "src=in.yuv:nv12:6x4"


@pytest.fixture
def chain(spec):
    Path("in.yuv").write_bytes(NV12)
    return lambda text: spec(f"from refhalide.operators import ingest\nf = {text}")


@pytest.mark.parametrize("output", ["out.yuv:yuv420p", "out.yuv:YUV420P:6x4"])
def test_run_turns_one_format_into_another(cli, chain, output):
    done = cli("run", chain("ingest('nv12').exgest('yuv420p')"), "--input", SOURCE, "-o", output, "--json")
    assert json.loads(done.stdout)["outputs"][0]["file"] == "out.yuv"
    assert Path("out.yuv").read_bytes() == PLANAR


def test_any_pipeline_can_take_a_frame(cli, spec):
    Path("in.yuv").write_bytes(NV12)
    cli("run", spec('f[x, y] = hl.ImageParam(hl.UInt(8), 3, "src")[x, y, 2]'), "--input", SOURCE, "-o", "v.npy")
    np.testing.assert_array_equal(np.load("v.npy"), np.kron(V, np.ones((2, 2))))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--input src=in.yuv:nv12:6x6 -o out:nv12", "6x6 frame of nv12 takes 54 bytes, and there are 36."),
        ("--input src=in.yuv:nv12:6x2 -o out:nv12", "That is 2 frames"),
        ("--input src=in.yuv:nv12:5x4 -o out:nv12", "such as 4 or 6, and it is 5"),
        ("--input src=in.yuv:nv12:0x4 -o out:nv12", "no pixels"),
        ("--input src=in.yuv:nv12:100000x100000 -o out:nv12", "past the limit"),
        ("--input src=in.yuv:nv12 -o out:nv12", "Give it as in.yuv:nv12:WxH"),
        ("--input src=in.yuv -o out:nv12", "give a raw frame as FILE:FORMAT:WxH"),
        ("--input src=in.yuv:6x4 -o out:nv12", "A raw frame is given as FILE:FORMAT:WxH"),
        ("--input src=in.yuv:nv21:6x4 -o out:nv12", "no frame format 'nv21'"),
        ("--input src=none.yuv:nv12:6x4 -o out:nv12", "Cannot read none.yuv: no such file"),
        ("--input src=in.yuv:rgb24:6x2 -o out:nv12", "holds 8-bit RGB, and the chain has nv12 there"),
        ("--input src=in.yuv:yuv444p:6x2 -o out:nv12", "does not fit the input src: a frame of nv12 has one U"),
        ("--size 7x4x3 -o out:nv12", "such as 6 or 8, and it is 7"),
        (f"--input {SOURCE} -o out:nv12:8x4", "the data is 6x4"),
        (f"--input {SOURCE} -o out:p010", "holds uint16"),
        (f"--input {SOURCE} -o out:rgb24", "holds 8-bit RGB, and the chain has nv12 there"),
        (f"--input {SOURCE} -o out", "follow it with a colon and one of rgb24"),
    ],
)
def test_a_wrong_frame_argument_is_explained(cli, chain, options, message):
    done = cli("run", chain("ingest('nv12').exgest('nv12')"), *options.split())
    assert done.exit_code == 2 and message in done.output, done.output
    assert not Path("out").exists()


def test_a_frame_that_would_be_narrowed_leaves_the_old_file(cli, chain):
    Path("out.yuv").write_bytes(b"old")
    done = cli("run", chain("ingest('nv12').box_blur(3).exgest('yuv444p')"), "--input", SOURCE, "-o", "out.yuv:nv12")
    assert done.exit_code == 2 and "one U and one V for each 2x2 pixels" in done.output
    assert Path("out.yuv").read_bytes() == b"old"


def test_a_picture_may_have_colons_in_its_name(tmp_path):
    write_image(tmp_path / "12:30:nv12.png", SAMPLES)
    np.testing.assert_array_equal(read_image(tmp_path / "12:30:nv12.png"), SAMPLES)


def test_compare_sees_samples_whatever_their_layout(cli):
    Path("a").write_bytes(NV12)
    Path("b").write_bytes(PLANAR)
    assert cli("compare", "a:nv12:6x4", "b:yuv420p:6x4").exit_code == 0
    Path("b").write_bytes(PLANAR[:-1] + bytes([PLANAR[-1] ^ 1]))
    done = cli("compare", "a:nv12:6x4", "b:yuv420p:6x4")
    assert done.exit_code == 1 and "4 of 24 pixels differ" in done.output and "(x=4, y=2, c=2)" in done.output
    assert cli("compare", "a:nv12:6x4", "b:yuv420p:6x4", "--atol", 1).exit_code == 0
    assert "would overwrite" in cli("compare", "a:nv12:6x4", "b:yuv420p:6x4", "--diff", "a:rgb24").output
    done = cli("compare", "a:rgbp:6x2", "a:yuv444p:6x2")
    assert done.exit_code == 2 and "rgbp holds 8-bit RGB and yuv444p holds 8-bit YUV" in done.output


def test_the_psnr_of_10_bit_frames_has_a_peak_of_1023(cli):
    for name, value in (("a", 500), ("b", 510)):
        np.full(6, value << 6, "<u2").tofile(name)
    done = cli("compare", "a:p010:2x2", "b:p010:2x2", "--psnr", 50, "--json")
    assert done.exit_code == 1 and json.loads(done.stdout)["figures"]["psnr"] == pytest.approx(20 * np.log10(102.3))


def test_a_golden_can_have_a_frame_as_its_input(cli, chain):
    spec = chain("ingest('nv12').exgest('nv12')")
    Path("manifest.toml").write_text(
        f'version = 1\n[golden.copy]\nspec = "{spec}"\ninputs = {{ src = "in.yuv:nv12:6x4" }}\n'
    )
    assert cli("golden", "update", ".").exit_code == 0
    np.testing.assert_array_equal(read_image(Path("copy.png")), SAMPLES)
    assert cli("golden", "check", ".").exit_code == 0
    Path("in.yuv").write_bytes(NV12[::-1])
    assert cli("golden", "check", ".").exit_code == 1


@pytest.mark.parametrize(
    ("expression", "fields", "status", "message"),
    [
        ("data", "{src.p010} {output.p010}", "match", "all 72 points"),
        ("data", "{src.p010} {output.yuv420p10}", "fault", "has bits set that yuv420p10 does not use"),
        ("data[2:]", "{src.p010} {output.p010}", "fault", "takes 72 bytes, and there are 70"),
        ("bytes([data[0] | 1]) + data[1:]", "{src.p010} {output.p010}", "fault", "byte 0 has bits set"),
        ("data", "{src.p216} {output.p010}", "refused", "holds 16-bit YUV"),
        ("data", "{src.p010} {output.rgb10}", "refused", "holds 10-bit RGB"),
    ],
)
def test_a_command_is_given_seeded_data_as_a_frame(cli, chain, expression, fields, status, message):
    Path("k.py").write_text(
        f"import sys\ndata = open(sys.argv[1], 'rb').read()\nopen(sys.argv[2], 'wb').write({expression})"
    )
    backend = f"command:{shlex.quote(sys.executable)} -S k.py {fields}"
    done = cli("check", chain("ingest('p010', (6, 4)).exgest('p010')"), "--backend", backend, "--json")
    (result,) = json.loads(done.stdout)["results"]
    assert result["status"] == status and message in result["message"], result


def test_data_that_no_ingest_reads_is_never_narrowed_for_a_command(cli, spec):
    copy = spec('f[x, y, c] = hl.ImageParam(hl.UInt(8), 3, "src")[x, y, c]')
    done = cli("check", copy, "--size", "6x4x3", "--backend", "command:cp {src.nv12} {output.nv12}")
    assert done.exit_code == 2 and "one U and one V" in done.output
