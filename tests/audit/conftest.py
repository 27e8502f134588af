import json
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

PRELUDE = """
import halide as hl
import numpy as np
x, y = hl.Var("x"), hl.Var("y")

def rounding(lanes):
    src, out = hl.ImageParam(hl.Int(16), 1, "src"), hl.Func("out")
    src.set(hl.Buffer(np.full(8, 32767, np.int16)).copy())
    out[x] = (src[x] + 4) >> 3
    return out.vectorize(x, lanes) if lanes > 1 else out
"""


@pytest.fixture
def audit(tmp_path, monkeypatch, halide_21):
    """The exit status and the JSON. The command's own output goes to a real file, as it would to a terminal."""
    monkeypatch.chdir(tmp_path)

    def run(*command, options=()):
        words = [sys.executable, "-m", "conformance", "audit", "--json", *options, "--", *command]
        done = subprocess.run(words, capture_output=True, text=True)
        return done.returncode, {**json.loads(done.stdout), "printed": done.stderr}

    return run


@pytest.fixture
def write():
    return lambda name, body: Path(name).write_text(PRELUDE + textwrap.dedent(body))


@pytest.fixture
def script(audit, write):
    def run(body, *options):
        write("program.py", body)
        return audit(sys.executable, "program.py", options=options)

    return run
