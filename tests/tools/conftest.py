import textwrap
from pathlib import Path

import pytest
from click.testing import CliRunner

from conformance.cli.commands import main


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs a command in an empty folder. An exception that would reach the user as a traceback fails the test."""
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def spec(cli):
    """Writes a file whose Func is `f`, and gives its SPEC. The body starts on line 4."""

    def write(body):
        Path("p.py").write_text(
            'import halide as hl\nx, y, c = hl.Var("x"), hl.Var("y"), hl.Var("c")\nf = hl.Func("f")\n'
            + textwrap.dedent(body).lstrip("\n")
        )
        return "p.py:f"

    return write
