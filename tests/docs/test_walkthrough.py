"""The commands of docs/backends.md, as written."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "backends.md").read_text()


@pytest.mark.parametrize("line", re.findall(r"^refhalide .*", PAGE, re.MULTILINE))
def test_each_command_ends_as_the_page_says(cli, monkeypatch, request, line):
    if "compiler.py" in line:
        request.getfixturevalue("halide")
    shutil.copytree(DOCS / "examples", ".", dirs_exist_ok=True)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    done = cli(*shlex.split(line, comments=True)[1:])
    assert done.exit_code == ("exits with 1" in line), done.output
    if done.exit_code:
        shown = PAGE.partition("points at that:\n\n```\n")[2].partition("```")[0].splitlines()
        assert {line for line in shown if "..." not in line} <= set(done.output.splitlines())
