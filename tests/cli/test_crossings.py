"""Each way in works with each tool."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAM = """
import halide as hl
import numpy as np

x, y, rows, out = hl.Var("x"), hl.Var("y"), hl.Func("rows"), hl.Func("out")
src, gain = hl.ImageParam(hl.UInt(8), 2, "src"), hl.Param(hl.Int(16), "gain", 3)
rows[x, y] = hl.i16(hl.BoundaryConditions.repeat_edge(src)[x, y]) * gain
out[x, y] = rows[x, y - 1] + rows[x, y + 1]
out.vectorize(x, 8)
rows.store_root().compute_at(out, y)
src.set(hl.Buffer(np.full((6, 10), 7, np.uint8)).copy())
out.realize([10, 6])
out.realize(hl.Buffer(hl.Int(16), [640, 480]))
hl.serialize_pipeline(hl.Pipeline(out), "out.hlpipe")
"""


@pytest.fixture(scope="module")
def made(halide, tmp_path_factory):
    """Two recordings, a small one and a large one, and the pipeline as a file."""
    folder = tmp_path_factory.mktemp("crossings")
    (folder / "program.py").write_text(PROGRAM)
    words = ["-m", "conformance", "audit", "--keep", ".", "--", sys.executable, "program.py"]
    subprocess.run([sys.executable, *words], cwd=folder, check=True, capture_output=True)
    return *sorted(map(str, folder.glob("*.hlrec"))), str(folder / "out.hlpipe")


def test_a_small_recording_is_stepped_on_its_own_data(cli, made):
    done = cli("step", made[0], input="go end\ninspect out(3, 2)\n")
    assert "wrote 42." in done.stdout, done.output


def test_a_large_recording_is_stepped_at_a_small_size(cli, made):
    done = cli("step", made[1], "--report=page.html")
    assert done.exit_code == 0, done.output
    assert "at 10x6" in Path("page.html").read_text()


@pytest.mark.parametrize("target", ["arm-64-android", "arm-32-linux"])
def test_a_recording_on_arm(cli, made, native_tools, target):
    done = cli("check", made[0], f"--backend=native:{target}")
    assert (done.exit_code, "equals the oracle at all 60 points" in done.stdout) == (0, True), done.output


def test_a_file_under_a_sweep_on_lowered(cli, made):
    done = cli("check", made[2], "--size=20x6", "--param=gain=2", "--sweep", "--backend=lowered", "--json")
    printed = json.loads(done.stdout)
    assert [each["status"] for each in printed["results"]] == ["match"]
    assert any("The sweep made" in note for note in printed["notes"])


def test_a_generators_golden_on_hvx(cli, native_tools):
    source = Path(shutil.copy(Path(__file__).parents[2] / "docs/examples/scale.py", "."))
    entry = 'spec = "scale.py:scale"\nsize = [300, 4]\nparams = { gain = 40 }\ntarget = "hexagon-32-noos-hvx"'
    Path("manifest.toml").write_text(f"version = 1\n[golden.scale]\n{entry}\n")
    assert cli("golden", "update", ".").exit_code == 0
    assert cli("golden", "check", ".", "--backend=hvx").exit_code == 0
    source.write_text(source.read_text().replace("GeneratorParam(4)", "GeneratorParam(5)"))
    assert cli("golden", "check", ".", "--backend=hvx").exit_code == 1
