"""Running the property tests on a temporary copy of the project."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .mutant import ExperimentError, Mutant

PROJECT = Path(__file__).resolve().parents[2]
# The broad test goes first, so that the others are credited only with what it misses.
PROPERTY_TESTS = (
    "test_every_schedule.py",
    "test_every_operator.py",
    "test_run_time_conditions.py",
    "test_each_engine.py",
    "test_every_construct.py",
    "test_both_forms.py",
)
PACKAGES = ("refhalide", "oracle", "conformance", "refhalide_entry")
_TIMEOUT_SECONDS = 900


@dataclass(frozen=True)
class Outcome:
    """`test` is the file that failed, if one did. `programs` counts up to and including the first that went wrong."""

    test: str
    symptom: str
    programs: int
    seconds: float
    output: str


@contextmanager
def copy_of(root: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="refhalide-mutant-") as folder:
        copy = Path(folder).resolve()
        for name in (*PACKAGES, "tests"):
            # Stale bytecode could stand in for the mutated file.
            shutil.copytree(root / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copy(root / "pyproject.toml", copy)
        yield copy


def run_tests(root: Path, mutant: Mutant | None) -> Outcome:
    """Without a mutant, this is the control. Nothing under `root` is changed."""
    name = f"'{mutant.name}'" if mutant else "the control"
    start = time.monotonic()
    with copy_of(root) as copy:
        if mutant:
            mutant.file(copy).write_text(mutant.source(copy), encoding="utf-8")
        testimony = copy / "testimony.json"
        try:
            status, output = _pytest(copy, testimony, mutant.first_test if mutant else None)
        except subprocess.TimeoutExpired:
            raise ExperimentError(f"The tests of {name} did not finish in {_TIMEOUT_SECONDS} s.") from None
        seen = json.loads(testimony.read_text()) if testimony.exists() else None
        if seen is None or status != (1 if seen["test"] else 0):
            raise ExperimentError(f"The tests of {name} neither passed nor failed:\n{output}")
        files = {Path(file).resolve() for file in seen["files"]}
        if strays := sorted(file for file in files if not file.is_relative_to(copy)):
            raise ExperimentError(f"The tests of {name} imported {strays[0]}, which is not in the copy.")
        if mutant and mutant.file(copy) not in files:
            raise ExperimentError(f"The tests of {name} never imported {mutant.path}.")
    return Outcome(seen["test"], seen["symptom"], seen["programs"], time.monotonic() - start, output)


def _pytest(copy: Path, testimony: Path, first: str | None) -> tuple[int, str]:
    tests = sorted(PROPERTY_TESTS, key=lambda name: name != first)
    options = ["-x", "-q", "--tb=short", "-p", "tests.mutation.witness", f"--testimony={testimony}"]
    finished = subprocess.run(
        [sys.executable, "-m", "pytest", *options, *(f"tests/properties/{name}" for name in tests)],
        cwd=copy,
        env={**os.environ, "PYTHONPATH": str(copy), "PYTEST_ADDOPTS": ""},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=_TIMEOUT_SECONDS,
    )
    return finished.returncode, finished.stdout
