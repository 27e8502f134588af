"""The mutants still fit the code, and the harness tells a catch from a broken copy. `make mutants` runs them all."""

from contextlib import nullcontext
from dataclasses import replace

import pytest
from click.testing import CliRunner

from . import __main__ as command
from .catalogue import MUTANTS, named
from .experiment import PROJECT, Outcome, run_tests
from .mutant import ExperimentError

(HALO,) = named(["halo"])


@pytest.mark.parametrize("mutant", MUTANTS, ids=lambda mutant: mutant.name)
def test_each_applies_once_and_compiles(mutant):
    assert mutant.source(PROJECT) != mutant.file(PROJECT).read_text(encoding="utf-8")
    assert named([mutant.name]) == [mutant]


@pytest.mark.parametrize(
    ("change", "complaint"),
    [({"old": "no such text"}, "0 times"), ({"old": "return"}, r"\d\d times"), ({"new": "("}, "does not compile")],
)
def test_a_substitution_that_does_not_fit_is_an_error(change, complaint):
    with pytest.raises(ExperimentError, match=complaint):
        replace(HALO, **change).source(PROJECT)


def test_one_is_caught_end_to_end():
    result = CliRunner().invoke(command.main, ["--no-control", "halo"])
    assert result.exit_code == 0, result.output
    assert f"| {HALO.name} | sanitizer finding | test_every_schedule.py |" in result.output


def test_a_copy_that_cannot_be_imported_is_no_catch():
    with pytest.raises(ExperimentError, match="neither passed nor failed"):
        run_tests(PROJECT, replace(HALO, old="class _Level:", new="class _Level(undefined):"))


@pytest.mark.parametrize(
    ("failed_test", "status", "said"), [("", 1, "SURVIVED"), ("test_any.py", 2, "no fault planted")]
)
def test_a_survivor_or_a_failing_control_fails_the_command(monkeypatch, failed_test, status, said):
    monkeypatch.setattr(command, "copy_of", nullcontext)
    monkeypatch.setattr(command, "run_tests", lambda *_: Outcome(failed_test, "", 1, 0, ""))
    result = CliRunner().invoke(command.main, ["halo"])
    assert result.exit_code == status
    assert said in result.output
