"""Fixtures that need nothing private, and nothing from the rest of the tests."""

import importlib.util
import json
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

collect_ignore = ["stored"]
STORED = Path(__file__).parent / "stored"


class Printed(NamedTuple):
    out: str
    err: str

    @property
    def json(self):
        data = json.loads(self.out)
        assert isinstance(data["notes"], list)
        return data


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """A copy of the stored files, as the working directory."""
    copy = shutil.copytree(STORED, tmp_path / "stored", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.chdir(copy)
    return copy


@pytest.fixture
def command(stored, capfd, monkeypatch):
    """Runs `python -m conformance` in this process. `line` is split at spaces, and each of `more` is one word."""
    # By its path, since run_module cannot use the import hook that pytest gives to a plugin's package.
    main = importlib.util.find_spec("conformance.__main__").origin

    def run(line, *more, status=0):
        capfd.readouterr()
        monkeypatch.setattr(sys, "argv", ["refhalide", *line.split(), *more])
        try:
            runpy.run_path(main, run_name="__main__")
            code = 0
        except SystemExit as stop:
            code = stop.code or 0
        printed = Printed(*capfd.readouterr())
        assert code == status, printed.out + printed.err
        return printed

    return run


@pytest.fixture
def python(stored):
    """Runs Python in a process of its own. Further keywords are environment variables."""

    def run(line, *more, status=0, stdin="", **variables):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
        done = subprocess.run(
            [sys.executable, *line.split(), *more],
            input=stdin,
            env=inherited | variables,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert status is None or done.returncode == status, done.stdout + done.stderr
        return Printed(done.stdout, done.stderr)

    return run


@pytest.fixture
def needs():
    """Each argument is `halide`, or a program on PATH, with `|` between alternatives."""

    def require(*tools):
        for tool in tools:
            if not (importlib.util.find_spec(tool) if tool == "halide" else any(map(shutil.which, tool.split("|")))):
                (pytest.fail if os.environ.get("REFHALIDE_REQUIRE_TOOLS") else pytest.skip)(f"{tool} is not installed")

    return require
