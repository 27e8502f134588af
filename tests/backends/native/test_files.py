"""Objects and libraries that real Halide compiled elsewhere."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

SOURCE = """
import halide as hl
x, y, c = hl.Var("x"), hl.Var("y"), hl.Var("c")

def pipeline(offset=1):
    src, gain, f = hl.ImageParam(hl.UInt(8), 2, "src"), hl.Param(hl.UInt(8), "gain", 3), hl.Func("f")
    f[x, y] = src[x, y] * gain + src[x + 1, y] + 77 * offset
    return f, [gain, src]

def build():
    return pipeline()[0]

def tenths():
    f = hl.Func("f")
    f[x] = hl.f32(x) / 10 + 0.3
    return f

def colours(name="src"):
    src, f = hl.ImageParam(hl.UInt(8), 3, name), hl.Func("f")
    f[x, y, c] = src[x, y, c] + hl.u8(c)
    return f, src

def planar():
    return colours()[0]
"""
EMIT = """
T = hl.Target
f, arguments = pipeline()
f.vectorize(x, 16).parallel(y)
f.compile_to_static_library("android", arguments, "scale", T("arm-64-android"))
f.compile_to_object("android32.o", arguments, "scale", T("arm-32-android"))
f.compile_to_object("host.o", arguments, "scale", T("x86-64-linux"))
mangled = T("x86-64-linux-c_plus_plus_name_mangling-user_context-no_runtime")
f.compile_to_object("mangled.o", arguments, "app::scale", mangled)
f.compile_to_object("unchecked.o", arguments, "run", T("arm-64-linux-no_asserts-no_runtime"))
f.compile_to_object("apple.o", arguments, "scale", T("arm-64-ios-no_runtime"))
levels = [T(f"x86-64-linux{each}-no_runtime") for each in ("-avx-sse41", "-sse41", "")]
f.compile_to_multitarget_static_library("levels", arguments, levels)
wrong, arguments = pipeline(2)
wrong.compile_to_object("other.o", arguments, "other", T("arm-64-linux-no_runtime"))
wrong.vectorize(x, 16).compile_to_object("wrong.o", arguments, "f-x86-64-linux-sse41", levels[1])
tenths().compile_to_object("fast.o", [], "tenths", T("arm-64-linux-no_runtime"))
f, src = colours("input")
for image in (src, f.output_buffers()[0]):
    image.dim(0).set_stride(3).dim(2).set_stride(1).set_bounds(0, 3)
f.compile_to_object("interleaved.o", [src], "colours", T("arm-64-linux-no_runtime"))
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory, native_tools, cpp_compiler):
    folder = tmp_path_factory.mktemp("shipped files")
    (folder / "source.py").write_text(SOURCE)
    archiver = shutil.which("llvm-ar-19") or "ar"
    for words in (
        [sys.executable, "-c", SOURCE + EMIT],
        [cpp_compiler, "-shared", "host.o", "-o", "libscale.so"],
        [cpp_compiler, "-shared", "-Wl,-Bsymbolic", "host.o", "-o", "libclosed.so"],
        [archiver, "rcs", "two.a", "unchecked.o", "other.o"],
        [archiver, "rcs", "apple.a", "apple.o"],
        ["cp", "levels.a", "one_wrong.a"],
        [archiver, "d", "one_wrong.a", "levels.a-x86-64-linux-no_runtime-sse41.o"],
        [archiver, "rs", "one_wrong.a", "wrong.o"],
    ):
        subprocess.run(words, cwd=folder, check=True)
    return folder


@pytest.fixture
def checked(cli, built):
    def check(file, *options, spec="build", size="37x5"):
        given = [f"{built}/source.py:{spec}", f"--backend=native:{built / file}", f"--size={size}", *options]
        [result] = json.loads(cli("check", *given, "--json").stdout)["results"]
        return result["status"], result["message"]

    return check


@pytest.mark.parametrize(
    ("file", "status", "said"),
    [
        ("android.a", "match", "compiled for arm-64-android"),
        ("android32.o", "match", "32-bit ARM code"),
        ("host.o", "match", "took the place of those in its runtime"),
        ("libscale.so", "match", "vector instructions"),
        ("libclosed.so", "match", "further data sets"),
        ("mangled.o", "match", "It is app::scale of"),
        ("mangled.o:scale", "match", "vector instructions"),
        ("unchecked.o", "match", "further data sets"),
        ("two.a:run", "match", "It is run of"),
        ("two.a:other", "mismatch", "185 of 185"),
        ("two.a", "refused", "other, run"),
        ("two.a:third", "refused", "no one pipeline named third"),
        ("levels.a", "match", "sse41: match"),
        ("one_wrong.a", "mismatch", "It is f-x86-64-linux-sse41 of"),
        ("apple.o", "unavailable", "Give its target"),
        ("apple.a", "unavailable", "Give its target"),
        ("source.py", "refused", "not an object"),
    ],
)
def test_each_kind_of_file(checked, file, status, said):
    found, message = checked(file)
    assert (found, said in message) == (status, True), message


def test_a_changed_byte_of_arithmetic_is_found(checked, built):
    code = (built / "host.o").read_bytes()
    assert bytes([77] * 16) in code
    (built / "changed.o").write_bytes(code.replace(bytes([77] * 16), bytes([77] * 15 + [76])))
    assert checked("changed.o")[0] == "mismatch"


@pytest.mark.parametrize("file", ["android.a", "libscale.so"])
def test_a_file_gets_no_larger_output_than_its_caller_has(checked, file):
    status, message = checked(file, size="5x5")
    assert (status, "Output buffer f is accessed over [-11, 4]" in message) == ("fault", True), message


def test_code_with_no_checks_is_asked_what_it_reads(checked):
    np.save("short.npy", np.zeros((5, 38), np.uint8))
    assert checked("unchecked.o", "--input=src=short.npy")[0] == "match"
    status, message = checked("unchecked.o", size="5x5")
    assert (status, "outside f" in message) == ("fault", True), message


def test_floats_are_judged_for_the_build_that_the_file_is(checked):
    status, message = checked("fast.o", spec="tenths", size="200")
    assert (status, "default build" in message) == ("match", True), message


def test_a_file_gets_the_layout_and_the_name_that_it_wants(checked):
    status, message = checked("interleaved.o", spec="planar", size="9x4x3")
    assert status == "match", message
    assert "input was given the SPEC's src" in message
    assert "src was interleaved" in message


def test_a_pipeline_with_other_arguments_is_refused(checked):
    assert checked("interleaved.o")[0] == "refused"


def test_one_file_serves_a_sweep_a_campaign_and_goldens(cli, checked, built):
    status, message = checked("android.a", "--sweep")
    assert status == "match", message
    spec, backend = f"{built}/source.py:build", f"native:{built}/android.a"
    found = json.loads(cli("fuzz", spec, "--backend", backend, "--examples=8", "--json").stdout)
    assert found["statuses"][backend]["match"] >= 2
    shutil.copy(built / "source.py", ".")
    Path("manifest.toml").write_text('version = 1\n[golden.scale]\nspec = "source.py:build"\nsize = [37, 5]\n')
    assert cli("golden", "update", ".").exit_code == 0
    assert cli("golden", "check", ".", "--backend", backend).exit_code == 0
    assert cli("golden", "check", ".", "--backend", f"native:{built}/other.o").exit_code == 1


@pytest.mark.parametrize("file", ["android.a", "android32.o", "libscale.so"])
@pytest.mark.parametrize("length", [0, 30, 900, -200])
def test_a_file_that_is_cut_short_is_never_a_match_by_luck(checked, built, file, length):
    (built / f"cut-{file}").write_bytes((built / file).read_bytes()[:length])
    assert checked(f"cut-{file}")[0] in ("refused", "unavailable")
