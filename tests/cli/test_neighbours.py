"""Projects that have an `oracle` or a `conformance` of their own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

BIN = Path(sys.executable).parent
SPEC = """
import halide as hl, halide.imageio, numpy as np
from oracle import GAIN
from conformance import OFFSET
halide.imageio.imwrite("one.png", np.ones((2, 2), np.uint8))
x, out = hl.Var("x"), hl.Func("out")
out[x] = x * GAIN + OFFSET + int(halide.imageio.imread("one.png")[0, 0])
SIZE = [3]
"""
PORT = "import numpy as np, oracle\nrun = lambda: np.int32([11, 14, 17]) * (oracle.GAIN == 3)"
TEST = """
import numpy as np
import conformance, oracle

def test_ours(golden):
    golden.check(np.eye(3, dtype=np.uint8))
    import conformance as again
    assert (again.OFFSET, oracle.GAIN) == (10, 3)
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "oracle.py").write_text("GAIN = 3")
    (tmp_path / "conformance").mkdir()
    (tmp_path / "conformance" / "__init__.py").write_text("OFFSET = 10")
    (tmp_path / "conformance" / "test_a.py").write_text(TEST)
    (tmp_path / "s.py").write_text(SPEC)
    (tmp_path / "port.py").write_text(PORT)

    def run(*words, **environment):
        done = subprocess.run(words, cwd=tmp_path, env=os.environ | environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.mark.parametrize("start", [[BIN / "pytest"], [sys.executable, "-m", "pytest"]], ids=["script", "module"])
def test_pytest_and_the_golden_fixture(run, start, tmp_path):
    run(*start, "--golden-update")
    assert (tmp_path / "golden_images/conformance/test_a/test_ours.png").exists()
    assert "1 passed" in run(*start)


@pytest.mark.parametrize("environment", [{}, {"PYTHONPATH": "."}], ids=["plain", "on_the_path"])
def test_a_spec_and_a_port_import_their_own(run, environment):
    said = run(BIN / "refhalide", "check", "s.py:out", "--backend=python:port.py:run", **environment)
    assert ": match" in said


def test_our_conformance_beside_their_oracle(run, tmp_path):
    (tmp_path / "conformance").rename(tmp_path / "other")
    code = "import oracle, conformance, refhalide as hl; print(bool(conformance.check(hl.Func(oracle.GAIN))))"
    assert run(sys.executable, "-c", code) == "True\n"
    assert "replay: match" in run(sys.executable, "-m", "conformance", "check", "blur", "--size=4x4")


def test_a_spec_with_none_of_its_own_gets_ours(cli, spec):
    source = spec("import oracle, conformance\nf[x] = x + oracle.value_at(hl.Func(2)) * bool(conformance.check)")
    assert cli("check", source, "--size=2").exit_code == 0
