"""The commands and the Python of docs/operators.md, as written."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from frame_samples import random_frame

from refhalide.operators import pack

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "operators.md").read_text()
BLOCKS = re.findall(r"^```(\w*)\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)
(SHOWN,) = [text for language, text in BLOCKS if not language]


@pytest.mark.parametrize("block", [text for language, text in BLOCKS if language == "sh"], ids=lambda text: text[:26])
def test_each_command_ends_as_the_page_says(cli, request, block):
    shutil.copytree(DOCS / "examples", ".", dirs_exist_ok=True)
    Path("in.yuv").write_bytes(pack(random_frame("nv12", 100, 60), "nv12"))
    for line in block.splitlines():
        program, *words = shlex.split(line, comments=True)
        if program == "g++":
            subprocess.run([request.getfixturevalue("cpp_compiler"), *words], check=True)
            continue
        done = cli(*words)
        assert done.exit_code == ("exits with 1" in line), done.output
        if "no_halo" in line:
            assert SHOWN in done.output


def test_the_python_runs():
    chain, sample = (text for language, text in BLOCKS if language == "python")
    assert chain.splitlines()[-1] in (DOCS / "examples" / "fused.py").read_text()
    exec(sample, {})
