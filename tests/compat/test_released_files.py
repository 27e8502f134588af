"""What the first release stored, or could read, still opens whole."""

import json
import os
import shutil
import tomllib
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import refhalide as hl
from refhalide.operators import pack, unpack


def contents(folder):
    files = [path for path in Path(folder).rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    return {path: path.read_bytes() for path in files}


def names_in(folder):
    return set(tomllib.loads(Path(folder, "manifest.toml").read_text())["golden"])


def statuses(printed):
    assert all(isinstance(result["message"], str) for result in printed.json["results"])
    return {result["name"]: result["status"] for result in printed.json["results"]}


def change_a_pixel(path):
    array = np.array(Image.open(path))
    array[1, 2] ^= 1
    Image.fromarray(array).save(path)


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


# Whole manifests get a process of their own, since random_* depends on what the process has defined before.


@pytest.mark.parametrize("folder", ["goldens", "gallery"])
def test_the_goldens_of_a_manifest_pass(python, folder):
    found = statuses(python(f"-m conformance golden check {folder} --json"))
    assert set(found.values()) == {"match"}
    assert len(found) >= len(names_in(folder))


@pytest.mark.parametrize("folder", ["goldens", "gallery"])
def test_an_update_changes_nothing(python, folder):
    before = contents(folder)
    assert set(statuses(python(f"-m conformance golden update {folder} --json"))) == names_in(folder)
    assert before.items() <= contents(folder).items()


@pytest.mark.parametrize("folder", ["goldens", "gallery"])
def test_pixels_and_fingerprints_made_afresh_have_the_stored_values(python, folder):
    record = Path(folder, "fingerprints.json")
    before = json.loads(record.read_text())["goldens"]
    assert set(before) == names_in(folder)
    for path in [record, *Path(folder).glob("*.png"), *Path(folder).glob("*.npy")]:
        path.unlink()
    python(f"-m conformance golden update {folder}")
    after = json.loads(record.read_text())["goldens"]
    assert {name: {key: after[name][key] for key in before[name]} for name in before} == before


def test_a_changed_pixel_fails_until_it_is_updated(command):
    change_a_pixel("goldens/seeded_uint8.png")
    only = "goldens --only seeded_uint8 --only seeded_int8"
    printed = command(f"golden check {only} --backend replay --report r.html --junit r.xml --json", status=1)
    assert statuses(printed) == {"seeded_uint8": "mismatch", "seeded_int8": "match"}
    assert "<html" in Path("r.html").read_text("utf-8")
    assert len(ElementTree.parse("r.xml").findall(".//testcase/failure")) == 1
    command(f"golden update {only}")
    command(f"golden check {only}")


def test_a_changed_algorithm_fails(command):
    edit("goldens/pipelines.py", "BoundaryConditions.mirror_image", "BoundaryConditions.mirror_interior")
    command("golden check goldens --only mirror_image", status=1)


def test_a_missing_golden_fails_in_the_default_folder(command):
    Path("gallery").rename("golden_images")
    command("golden check --only blur")
    Path("golden_images/blur.png").unlink()
    assert statuses(command("golden check --only blur --json", status=1)) == {"blur": "missing"}


def test_a_manifests_limits_hold(command):
    (golden,) = Path("goldens").glob("With_limits*")
    change_a_pixel(golden)
    command("golden check goldens --only", "With limits")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_manifest_from_windows(command, encoding):
    manifest = Path("gallery/manifest.toml")
    manifest.write_text(manifest.read_text().replace("/", "\\"), encoding, newline="\r\n")
    command("golden check gallery --only blur")


def test_goldens_pass_on_real_halide(command, needs):
    needs("halide")
    command("golden check goldens --only seeded_stencil --only generator --backend halide")


def run_the_project(python, *options, **keywords):
    """Gives the numbers of tests that passed and that did not."""
    python("-m pytest project --rootdir=project --junitxml=results.xml --tb=line", *options, **keywords)
    cases = ElementTree.parse("results.xml").findall(".//testcase")
    bad = {case.get("name") for case in cases if {"failure", "error", "skipped"} & {child.tag for child in case}}
    return len({case.get("name") for case in cases} - bad), len(bad)


def test_the_fixtures_goldens_pass_and_an_update_leaves_them(python):
    before = contents("project/golden_images")
    assert run_the_project(python) == (35, 0)
    assert run_the_project(python, "--golden-update") == (35, 0)
    assert before.items() <= contents("project/golden_images").items()


def test_the_fixture_fails_on_each_changed_value(python):
    assert run_the_project(python, "--golden-report=report.html", status=1, CHANGE="1") == (0, 35)
    assert "<html" in Path("report.html").read_text("utf-8")


def test_the_fixture_writes_the_same_layout_in_another_folder(python):
    edit("project/pytest.ini", "[pytest]", "[pytest]\ngolden_dir = pictures")
    assert run_the_project(python, "-k", "test_buffer", status=1) == (0, 1)
    run_the_project(python, "--golden-update")
    old, new = ({p.relative_to(f) for p in contents(f)} for f in ("project/golden_images", "project/pictures"))
    assert old <= new


def grades(printed):
    return {Path(result["file"]).stem: result["grade"] for result in printed.json["results"]}


WRONG = "--backend python:programs/interpreters.py:WrongAtSeven"
REPRODUCER = "cases/found/halide_mismatch_baca6360.py"


def test_cases_and_a_reproducer_conform(command):
    expected = {"halving": "match", "scalar_pair": "match", "parallel_scan": "illegal", Path(REPRODUCER).stem: "match"}
    assert grades(command("conform cases --json")) == expected


def test_a_case_with_wrong_expectations_fails(command):
    edit("cases/mine/halving.py", "// 2", "// 3")
    assert grades(command("conform cases --only halving --json", status=1)) == {"halving": "failed"}


def test_a_broken_case(command):
    Path("cases/mine/empty.py").write_text("")
    Path("cases/mine/_left_out.py").write_text("")
    found = grades(command("conform cases/mine --json", status=2))
    assert (found["empty"], found["halving"], len(found)) == ("broken", "match", 4)


def test_a_reproducer_is_a_spec_and_a_script(command, python):
    assert command(f"check {REPRODUCER}:build --json").json["size"] == [1]
    python(f"-m conformance exec {REPRODUCER}")
    edit(REPRODUCER, "[-4096]", "[4096]")
    python(f"-m conformance exec {REPRODUCER}", status=2)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_known_failures(command, encoding, newline):
    listing = Path("known-failures.txt")
    listing.write_text(listing.read_text(), encoding, newline=newline)
    printed = command(f"conform cases/mine {WRONG} --known-failures known-failures.txt --json")
    assert grades(printed) == {"halving": "known", "scalar_pair": "now-passes", "parallel_scan": "illegal"}
    assert "Off by one." in [result["reason"] for result in printed.json["results"]]


def test_a_list_with_only_its_version_excuses_nothing(command):
    Path("none.txt").write_text("version 1\n")
    printed = command(f"conform cases/mine {WRONG} --known-failures none.txt --json", status=1)
    assert (grades(printed)["halving"], printed.json["passed"]) == ("failed", False)


def test_a_list_may_name_any_case_of_the_released_corpus(command):
    command("conform --only integers/wrapping --known-failures every-case.txt")


def kinds(printed):
    findings = printed.json["model"]["findings"]
    assert all({"kind", "message", "count"} <= finding.keys() for finding in findings)
    return {finding["kind"] for finding in findings}


def test_the_hexagon_models_file(command):
    line = "explain soften:dma --size 128x32 --model models/hexagon.toml --json"
    assert not kinds(command(line))
    edit("models/hexagon.toml", "2097152", "128")
    edit("models/hexagon.toml", "= 73", "= 66")
    assert {"vtcm-overflow", "dma-too-early"} <= kinds(command(line, status=1))


def test_the_hls_models_file(command):
    line = "explain programs/convolve.py:both --model models/hls.toml --json"
    assert [loop["ii"] for loop in command(line).json["model"]["loops"]] == [1]
    edit("models/hls.toml", "ports = 16", "ports = 2")
    assert [loop["ii"] for loop in command(line, status=1).json["model"]["loops"]] == [8]


def test_the_gpu_models_file(command):
    line = "explain programs/fused.py:build --model models/gpu.toml --json"
    assert not kinds(command(line))
    for old, new in [("cumulative = 3", "cumulative = 2"), ("200000", "1000"), ("512", "64")]:
        edit("models/gpu.toml", old, new)
    assert {"halo", "shared-memory", "threads"} <= kinds(command(line, status=1))


@pytest.mark.parametrize("given", [str, lambda path: Path(path).read_bytes()], ids=["path", "bytes"])
def test_an_hlpipe_from_python(stored, given):
    src, threshold = hl.ImageParam(hl.UInt(8), 2, "src"), hl.Param(hl.UInt(8), "threshold", 8)
    src.set(hl.Buffer(np.uint8([[0, 5, 20, 21, 22, 90]])))
    pipeline = hl.deserialize_pipeline(given("programs/edges.hlpipe"), {"src": src, "threshold": threshold.parameter()})
    assert np.asarray(pipeline.realize([6, 1])).tolist() == [[0, 20, 16, 0, 69, 68]]


def ramp(channels, dtype):
    shape = (channels, 4, 6) if channels > 1 else (4, 6)
    return (np.arange(np.prod(shape)) * 37 % 251 * (259 if dtype == "uint16" else 1)).astype(dtype).reshape(shape)


IMAGES = {
    "grey.png": ramp(1, "uint8"),
    "grey_alpha.png": ramp(2, "uint8"),
    "rgba.png": ramp(4, "uint8"),
    "rgb16_interlaced.png": ramp(3, "uint16"),
    "palette.png": ramp(3, "uint8"),
    "two_bits.png": ramp(1, "uint8") % 4 * 85,
    "turned.png": ramp(1, "uint8"),
    "grey.jpg": ramp(1, "uint8"),
    "rgb.jpg": ramp(3, "uint8"),
    "grey.pgm": ramp(1, "uint8"),
    "plain.pgm": ramp(1, "uint16"),
    "rgb.ppm": ramp(3, "uint8"),
    "planar_lzw.tif": ramp(3, "uint16"),
    "float_big_endian.tif": ramp(1, "float32"),
    "tiled_deflate.tif": ramp(1, "int32"),
    "packbits.tif": ramp(1, "uint8"),
    "lzma.tif": ramp(1, "uint8"),
    "zstd.tif": ramp(1, "uint8"),
    "min_is_white.tif": ramp(1, "uint8"),
    "fortran_big_endian.npy": ramp(2, "int16"),
}


def copy(command, source, output, like):
    shape = [f"--param={name}.{key}" for name in ("src", "out") for key in (f"type={like.dtype}", f"dim={like.ndim}")]
    command(f"run programs/copier.py:copy --input src={source} -o {output}", *shape)


@pytest.mark.parametrize("name", IMAGES)
def test_an_image_is_read_whole(command, name):
    copy(command, f"images/{name}", "read.npy", IMAGES[name])
    np.testing.assert_allclose(np.load("read.npy"), IMAGES[name], 0, 4 if name.endswith(".jpg") else 0, strict=True)


def test_the_contents_decide_the_format(command):
    shutil.copy("images/grey.pgm", "misnamed.png")
    command("compare misnamed.png images/grey.png")
    os.truncate("misnamed.png", 20)
    command("compare misnamed.png images/grey.png", status=2)


@pytest.mark.parametrize("extension", ["png", "PNG", "jpg", "jpeg", "tif", "tiff", "pgm", "ppm"])
def test_an_image_is_written(command, extension):
    source = "rgb.ppm" if extension == "ppm" else "grey.png"
    copy(command, f"images/{source}", f"written.{extension}", IMAGES[source])
    written = np.asarray(Image.open(f"written.{extension}"))
    written = np.moveaxis(written, -1, 0) if written.ndim == 3 else written
    np.testing.assert_allclose(written, IMAGES[source], 0, 16 if extension.startswith("jp") else 0, strict=True)


DEPTHS = {
    8: "rgb24 rgbp bgrp yuv2 nv12 nv16 yuv420p yuv422p yuv444p",
    10: "rgb10 y210 uyvp v210 p010 yuv420p10 yuv422p10 yuv444p10",
    16: "rgb16 p216",
}


@pytest.mark.parametrize(("name", "bits"), [(name, bits) for bits in DEPTHS for name in DEPTHS[bits].split()])
def test_a_raw_frame(command, name, bits):
    samples = (np.arange(36) * 1237 % 2**bits).astype("uint8" if bits == 8 else "uint16").reshape(3, 2, 6)
    samples[1:] = samples[1:, :1, ::2].repeat(2, 1).repeat(2, 2)
    data = Path(f"frames/{name}.raw").read_bytes()
    np.testing.assert_array_equal(unpack(data=data, format=name, size=(6, 2)), samples, strict=True)
    assert pack(samples=samples, format=name) == data
    copy(command, f"frames/{name}.raw:{name}:6x2", f"written.raw:{name}", samples)
    assert Path("written.raw").read_bytes() == data
    command(f"compare frames/{name}.raw:{name}:6x2 written.raw:{name}:6x2")
