"""Generators as SPECs, autoschedules, and checked builds."""

import ctypes
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import refhalide as hl
from conformance.backends.building import stand_ins

ROOT = Path(__file__).parents[2]
IMAGE = np.random.default_rng(0).integers(0, 256, (5, 70), np.uint8)


@pytest.fixture
def scale(cli):
    shutil.copy(ROOT / "docs/examples/scale.py", ".")
    np.save("src.npy", IMAGE)


@pytest.mark.parametrize("name", ["scale", "Scale"])
def test_a_generator_takes_its_params(cli, scale, name):
    given = [f"scale.py:{name}", "--input", "src=src.npy", "-o", "out.npy"]
    assert "gain has its estimate, 24" in cli("run", *given).stdout
    assert (np.load("out.npy") == np.minimum(IMAGE.astype(int) * 24 >> 4, 255)).all()
    assert cli("run", *given, "--param", "shift=2", "--param", "gain=3").exit_code == 0
    assert (np.load("out.npy") == IMAGE.astype(int) * 3 >> 2).all()


@pytest.mark.parametrize(("target", "lanes"), [("hexagon-32-noos-hvx", 128), ("arm-64-android", 16)])
def test_the_target_shapes_the_schedule(cli, scale, target, lanes):
    assert f"[0, {lanes - 1}]" in cli("explain", "scale.py:scale", "--size", "300x2", "--target", target).stdout


def test_real_halide_runs_the_generator_itself(cli, scale, native_tools):
    given = ["--size", "300x2", "--param", "shift=5", "--target", "hexagon-32-noos-hvx"]
    result = cli("check", "scale.py:scale", *given, "--backend", "halide", "--backend", "hvx")
    assert (result.exit_code, result.stdout.count("built it from scale.py")) == (0, 2), result.output


def test_a_generator_from_elsewhere_does_not_take_a_files_name(cli, spec):
    @hl.generator(name="shared_name")
    class Elsewhere:
        pass

    spec("f[x] = 3 * x; shared_name = f")
    assert cli("run", "p.py:shared_name", "--size", "3", "-o", "out.npy").exit_code == 0
    assert np.load("out.npy").tolist() == [0, 3, 6]


def test_each_file_gets_the_modules_beside_it(cli):
    for gain in (2, 3):
        (folder := Path(f"by{gain}")).mkdir()
        (folder / "gains.py").write_text(f"GAIN = {gain}")
        (folder / "p.py").write_text("import halide as hl, gains\nx, f = hl.Var(), hl.Func()\nf[x] = gains.GAIN * x")
        assert cli("run", f"{folder}/p.py:f", "--size", "2", "-o", "out.npy").exit_code == 0
        assert np.load("out.npy").tolist() == [0, gain]


def test_a_generator_in_a_manifest(cli, scale):
    entry = 'spec = "scale.py:scale"\nsize = [20, 2]\ntarget = "arm-64-android"\nparams = {shift = %d}\n'
    for shift, verb, status in [(4, "update", 0), (4, "check", 0), (5, "check", 1)]:
        Path("manifest.toml").write_text("version = 1\n[golden.scale]\n" + entry % shift)
        assert cli("golden", verb, ".").exit_code == status


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        (["--target", "z80"], "not a Halide target"),
        (["--param", "shfit=2"], "shfit"),
        (["--param", "shift=two"], "shift"),
    ],
)
def test_a_bad_setting_is_named(cli, scale, arguments, phrase):
    result = cli("check", "scale.py:scale", "--size", "8x2", *arguments)
    assert (result.exit_code, phrase in result.stderr) == (2, True), result.output


def test_an_autoscheduled_gallery_pipeline(cli, halide):
    given = ["harris", "--size", "150x70", "--autoschedule", "Mullapudi2016"]
    result = cli("check", *given, "--backend", "replay", "--backend", "halide")
    assert result.exit_code == 0, result.output
    assert "Mullapudi2016 of Halide 21" in result.stdout
    nest = cli("explain", *given).stdout
    assert "vectorized" in nest
    assert nest.split("\n\n")[1] != cli("explain", *given[:3]).stdout.split("\n\n")[1]


def test_an_unknown_autoscheduler(cli, halide):
    result = cli("check", "blur", "--autoschedule", "Nobody1999")
    assert (result.exit_code, "Mullapudi2016" in result.stderr) == (2, True)


class Dimension(ctypes.Structure):
    _fields_ = [(name, ctypes.c_int32) for name in ("min", "extent", "stride", "flags")]


def halide_buffer(array):
    """A halide_buffer_t of uint8, and what must outlive it."""
    dims = (Dimension * 2)((0, array.shape[1], 1, 0), (0, array.shape[0], array.shape[1], 0))
    type_and_rank = 1 | 8 << 8 | 1 << 16 | 2 << 32
    return (ctypes.c_uint64 * 7)(0, 0, array.ctypes.data, 0, type_and_rank, ctypes.addressof(dims), 0), dims


@pytest.mark.parametrize("extra", [[], ["autoscheduler=Mullapudi2016", "autoscheduler.parallelism=2"]])
def test_the_emitted_object_computes_the_image(cli, scale, native_tools, cpp_compiler, extra):
    flags = ["-g", "scale", "-o", "out", "-e", "object,c_header,assembly,stmt", "-f", "boost", "--size", "70x5"]
    result = cli("gen", "scale.py", *flags, "target=host", "shift=6", *extra)
    assert result.exit_code == 0, result.output
    assert "Checked on replay and native:out/boost.o, and built" in result.stdout
    assert "boost(src, gain, scaled)" in result.stdout
    assert sorted(path.name for path in Path("out").iterdir()) == ["boost.h", "boost.o", "boost.s", "boost.stmt"]
    subprocess.run([cpp_compiler, "-shared", "out/boost.o", "-o", "boost.so"], check=True)
    output = np.zeros_like(IMAGE)
    buffers = halide_buffer(IMAGE), halide_buffer(output)
    assert ctypes.CDLL(str(Path("boost.so").absolute())).boost(buffers[0][0], 40, buffers[1][0]) == 0
    assert (output == IMAGE.astype(int) * 40 >> 6).all()


def test_a_build_for_hexagon_is_checked_there_and_a_wrong_one_is_not_written(cli, native_tools):
    flags = ["-o", "out", "-e", "object", "-f", "kernel", "target=hexagon-32-noos-hvx-hvx_v66", "--json"]
    wrong = cli("gen", f"{ROOT}/conformance/corpus/hvx/gaussian_rows.py:build", *flags)
    assert (wrong.exit_code, json.loads(wrong.stdout)["files"], Path("out").exists()) == (1, [], False)
    right = json.loads(cli("gen", "dilate3x3", "--size", "256x128", *flags).stdout)
    assert [(each["backend"], each["status"]) for each in right["results"]] == [
        ("replay", "match"),
        ("native:out/kernel.o", "match"),
    ]
    assert Path("out/kernel.o").read_bytes()[18] == 164  # ELF's number for Hexagon


def test_a_file_that_differs_at_each_run_is_blamed_and_is_emitted_as_checked(cli, spec, native_tools):
    given = [spec("f[x] = x + len(hl.__name__)"), "--size", "4"]
    assert "read p.py differently" in cli("check", *given, "--backend", "hvx").stdout
    assert cli("gen", *given, "-o", ".", "-e", "stmt", "target=host", "--backend", "replay").exit_code == 0
    assert f"+ {len('refhalide')}" in Path("f.stmt").read_text()


@pytest.mark.parametrize(
    ("body", "size", "target", "said"),
    [
        ("f[x] = (hl.ImageParam(hl.Int(16), 1)[x] + 4) >> 3\nf.vectorize(x, 8)", 64, "host", "finding intrinsics"),
        ("f[x] = x\nf.vectorize(x, 16, hl.TailStrategy.RoundUp)", 100, "host", "accessed over [0, 111]"),
        ("f[x] = x\nf.vectorize(x, 16)", 5, "arm-32-android", "accessed over [-11, 4]"),
        ("f[x] = x\nf.vectorize(x, 16)", 5, "arm-64-ios", "lowered:arm-64-ios: refused"),
    ],
)
def test_a_library_that_fails_at_the_callers_size_is_not_written(cli, spec, native_tools, body, size, target, said):
    result = cli("gen", spec(body), f"--size={size}", "-o", "out", f"target={target}")
    assert (result.exit_code in (1, 2), said in result.stdout, Path("out").exists()) == (True, True, False), (
        result.output
    )


@pytest.mark.parametrize(("target", "nearest"), [("arm-64-ios", "native:arm-64-ios"), ("powerpc-64-linux", "halide")])
def test_code_that_cannot_run_here_is_said_not_to_have_run(cli, spec, native_tools, target, nearest):
    result = cli("gen", spec("f[x] = x"), "--size=4", "-o", "out", f"target={target}")
    assert f"Checked on replay and lowered:{target} and {nearest}," in result.stdout, result.output
    assert "Its machine code was not run." in result.stdout
    assert Path("out/f.a").exists()


def test_a_generator_that_never_reads_an_input_is_built(cli, native_tools):
    Path("idle.py").write_text(
        "import halide as hl\n@hl.generator(name='idle')\nclass Idle:\n"
        "    unread, k = hl.InputBuffer(hl.UInt(8), 2), hl.InputScalar(hl.Int(32))\n"
        "    out = hl.OutputBuffer(hl.Int(32), 1)\n"
        "    def generate(self):\n        x = hl.Var('x')\n        self.out[x] = x\n"
    )
    result = cli("gen", "idle.py:idle", "--size=4", "-o", "out", "target=arm-64-android")
    assert (result.exit_code, "idle(unread, k, out)" in result.stdout) == (0, True), result.output


def test_nothing_is_written_unless_halide_makes_every_file(cli, spec, halide):
    result = cli("gen", spec("f[x] = x"), "--size", "4", "-o", "out", "-e", "c_header,device_code", "target=host")
    assert (result.exit_code, "no device_code" in result.stderr, Path("out").exists()) == (2, True, False)


@pytest.mark.parametrize(
    ("target", "backends"),
    [
        ("arm-64-android-hvx-hvx_v68", ["hvx:v68", "hvx:v66", "halide"]),
        ("arm-64-ios", ["native:arm-64-ios", "halide"]),
        ("host-cuda", ["halide:host-cuda", "halide:host-opencl", "halide"]),
    ],
)
def test_the_nearest_backends(target, backends):
    assert stand_ins(hl.Target(target)) == backends


@pytest.mark.parametrize(
    ("arguments", "status", "phrase"),
    [
        ([], 2, "target=host"),
        (["target=host", "-e", "exe"], 2, "Cannot emit 'exe'"),
        (["target=host", "-e", "object,hls"], 2, "hls alone"),
        (["target=host", "-f", "a();b"], 2, "C function"),
        (["target=host", "-f", "default"], 2, "C function"),
        (["target=host", "-n", "../up"], 2, "is a path"),
        (["target=host,arm-64-linux"], 3, "Several targets"),
    ],
)
def test_bad_flags_write_nothing(cli, arguments, status, phrase):
    result = cli("gen", "blur", "--size", "64x64", "-o", "out", *arguments)
    assert (result.exit_code, phrase in result.stderr, Path("out").exists()) == (status, True, False), result.output
