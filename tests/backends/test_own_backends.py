"""Functions, commands and installed backends."""

import importlib.util
import json
import shlex
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import conformance
import refhalide as hl

x, y = hl.Var("x"), hl.Var("y")
DATA = np.arange(12, dtype=np.uint8).reshape(3, 4) * 20
PYTHON = shlex.quote(sys.executable)


def scaled(name="src"):
    src, gain, out = hl.ImageParam(hl.UInt(8), 2, name), hl.Param(hl.UInt(8), "gain", 3), hl.Func("out")
    src.set(DATA.copy())
    out[x, y] = src[x, y] * gain
    return out


def verdict(backend, f=None, **options):
    return conformance.check(f or scaled(), [4, 3], backend, **options).results[0]


@pytest.mark.parametrize(
    "port",
    [
        lambda src, gain: src * gain,
        lambda gain, src: src * gain,
        lambda image, gain: image * gain,
        lambda image, unused=1: image * 3,
        lambda **given: given["src"] * given["gain"],
        lambda size: (np.arange(12, dtype=np.uint8) * 60).reshape(size[::-1]),
        lambda src: [src * 3],
    ],
)
def test_a_function_is_given_what_it_names(port):
    assert verdict(port).status == "match"


@pytest.mark.parametrize(
    ("port", "status", "said"),
    [
        (lambda src: src * 2, "mismatch", "out(1, 0): expected 60, got 40"),
        (lambda src: (src * 3).astype(int), "fault", "returned int64 of shape (3, 4), and the output is uint8"),
        (lambda src: (src * 3).T, "fault", "[c, y, x]"),
        (lambda src: (src * 3)[:1], "fault", "shape (1, 4)"),
        (lambda src: None, "fault", "returned 0 arrays"),
        (lambda src: src[99], "fault", "test_own_backends.py"),
        (lambda src: sys.exit(0), "fault", "SystemExit"),
        (lambda src, sigma: src, "refused", "Name its parameters from: size, mins, gain, src"),
    ],
)
def test_a_wrong_function_never_matches(port, status, said):
    result = verdict(port)
    assert result.status == status
    assert said in result.message


def test_a_function_that_overwrites_its_input_harms_no_other_backend():
    report = conformance.check(scaled(), [4, 3], [lambda src: np.multiply(src, 3, out=src), "replay"])
    assert [result.status for result in report.results] == ["match", "match"]


def test_a_backend_sees_mins_and_padded_strides():
    src, out, seen = hl.ImageParam(hl.UInt(8), 2, "src"), hl.Func("out"), []
    src.set(hl.Buffer(DATA).cropped(0, 1, 2))
    out[x, y] = src[x, y]

    def run(job):
        seen.append((job.inputs["src"].strides, job.input_mins, job.size, job.mins, job.dtypes))
        return job.inputs["src"]

    conformance.assert_conforms(out, hl.Buffer(hl.UInt(8), [2, 3]).translated(0, 1), SimpleNamespace(run=run))
    assert seen == [((4, 1), {"src": (1, 0)}, (2, 3), (1, 0), (np.dtype("uint8"),))]


def command(code, fields):
    return f"command:{PYTHON} -c {shlex.quote('import sys, numpy as np; a = sys.argv; ' + code)} {fields}"


@pytest.mark.parametrize(
    ("code", "fields"),
    [
        ("np.save(a[2], np.load(a[1]) * int(a[3]))", "{src} {output} {gain}"),
        (
            "assert a[3:] == ['4x3', '{{}}']; (np.fromfile(a[1], 'u1') * 3).tofile(a[2])",
            "{src.raw} {output.raw} {src.width}x{output.height} {{}}",
        ),
        (
            "from PIL import Image; Image.fromarray(np.array(Image.open(a[1])) * 3).save(a[2])",
            "{src.png} {output0.png}",
        ),
    ],
)
def test_a_command_reads_and_writes_files(code, fields):
    result = verdict(command(code, fields))
    assert result.status == "match", result.message


@pytest.mark.parametrize(
    ("code", "fields", "status", "said"),
    [
        ("pass", "{output}", "fault", "without writing output.npy"),
        ("open(a[1], 'w').write('abc')", "{output.raw}", "fault", "wrote 3 bytes"),
        ("open(a[1], 'w').write('abc')", "{output}", "fault", "output.npy"),
        ("sys.exit('no luck')", "{output}", "fault", "exit status 1.\n  no luck"),
        ("sys.exit(2)", "{output}", "refused", "exit status 2"),
        ("sys.exit(3)", "{output}", "unavailable", "exit status 3"),
        ("import os; os.kill(os.getpid(), 9)", "{output}", "fault", "SIGKILL"),
        ("pass", "{src}", "refused", "where the output goes"),
        ("pass", "{nonsense} {output}", "refused", "{nonsense} names nothing"),
        ("pass", "{output./x}", "refused", "must end in a file type"),
    ],
)
def test_a_failing_command_gets_a_verdict(code, fields, status, said):
    result = verdict(command(code, fields))
    assert result.status == status
    assert said in result.message


def test_a_command_that_hangs_is_stopped():
    result = verdict(command("import time; time.sleep(600)", "{output}"), timeout=0.5)
    assert (result.status, "did not finish in 0.5 s" in result.message) == ("fault", True)


def test_an_inputs_name_stays_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = "a b; touch made $(touch made)"
    backend = command("np.save(a[2], np.load(a[1]) * 3)", f"'{{{name}}}' {{output}}")
    assert verdict(backend, scaled(name)).status == "match"
    assert not list(tmp_path.iterdir())


def test_an_installed_backend_is_found_by_its_entry_point(cli, spec, monkeypatch):
    Path("adder-1.dist-info").mkdir()
    Path("adder-1.dist-info/METADATA").write_text("Metadata-Version: 2.1\nName: adder\nVersion: 1\n")
    Path("adder-1.dist-info/entry_points.txt").write_text("[refhalide.backends]\nadd = adder:make\nbad = adder:gone\n")
    Path("adder.py").write_text(
        "import numpy as np\ndef make(option): return lambda size: np.arange(*size, dtype='i4') + int(option)\n"
    )
    monkeypatch.syspath_prepend(Path.cwd())
    backends = ["--backend=add:5", "--backend=add:6", "--backend=bad"]
    done = cli("check", spec("f[x] = x + 5"), "--size", "4", "--json", *backends)
    assert [each["status"] for each in json.loads(done.stdout)["results"]] == ["match", "mismatch", "unavailable"]
    assert "add, bad" in cli("check", "blur", "--backend", "nonsense").stderr


HALIDE_PORT = """
#define HALIDE_NO_PNG
#define HALIDE_NO_JPEG
#include "HalideBuffer.h"
#include "halide_image_io.h"
int main(int, char **paths) {
    Halide::Runtime::Buffer<uint8_t> image = Halide::Tools::load_image(paths[1]);
    image.for_each_element([&](int x, int y) { image(x, y) += x; });
    Halide::Tools::save_image(image, paths[2]);
}
"""


def test_a_port_that_uses_halides_image_functions_gets_x_first(cli, spec, halide, cpp_compiler):
    home = Path(importlib.util.find_spec("halide").origin).parent
    Path("port.cpp").write_text(HALIDE_PORT)
    includes = [f"-I{home}/include", f"-I{home}/share/tools"]
    subprocess.run([cpp_compiler, "-std=c++17", *includes, "port.cpp", "-o", "port"], check=True)
    given = ["check", spec("f[x, y] = hl.ImageParam(hl.UInt(8), 2, 'src')[x, y] + hl.u8(x)"), "--size=7x3", "--backend"]
    assert cli(*given, "command:./port {src.halide.npy} {output.halide.npy}").exit_code == 0
    wrong = cli(*given, "command:./port {src} {output}")
    assert (wrong.exit_code, "{NAME.halide.npy}" in wrong.stdout) == (1, True)
