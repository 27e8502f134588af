"""A pytest plugin that notes what was imported, how many programs ran, and what first went wrong.

It changes no verdict. It does turn shrinking off, which only words a failure and would take most of the time.
"""

import json
import sys
from pathlib import Path
from typing import Any

import pytest
from hypothesis import Phase, settings

from conformance.fuzz.shrinking import Shrinker
from conformance.fuzz.trials import Bench, Trial
from conformance.verdict import judging, rounds
from conformance.verdict.report import Result

from .experiment import PACKAGES

_SYMPTOMS = {"mismatch": "wrong values", "fault": "sanitizer finding"}


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--testimony", type=Path, help="Where to write what happened, as JSON.")


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(Witness(config.getoption("testimony")))


class Witness:
    def __init__(self, destination: Path) -> None:
        self._destination = destination
        self._programs = 0
        self._symptom = ""
        self._failed_test = ""

    def pytest_sessionstart(self) -> None:
        settings.register_profile("unshrunk", settings.default, phases=[Phase.generate])
        settings.load_profile("unshrunk")
        run_trial = Bench.run

        def run(bench: Bench, number: int, **options: Any) -> Trial:
            # The test will stop at the trial that went wrong, so the rest of its block need not run.
            if self._symptom:
                return Trial(number)
            trial = run_trial(bench, number, **options)
            self._note(trial.statuses["replay"])
            return trial

        def judge(*args: Any) -> Result:
            result = judging.judge(*args)
            self._note(result.status)
            return result

        patch = pytest.MonkeyPatch()
        patch.setattr(Bench, "run", run)
        patch.setattr(rounds, "judge", judge)
        patch.setattr(Shrinker, "shrink", lambda shrinker, *_: shrinker.best)

    def _note(self, status: str) -> None:
        if not self._symptom:
            self._programs += 1
            self._symptom = "" if status == "match" else _SYMPTOMS.get(status, "refusal")

    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> None:
        # A module that is imported late can still fail to load, and that is no catch.
        if call.when == "call" and call.excinfo and not call.excinfo.errisinstance((ImportError, SyntaxError)):
            self._failed_test = item.path.name
            if not self._symptom:
                self._programs += 1
                self._symptom = f"exception ({call.excinfo.typename})"

    def pytest_sessionfinish(self) -> None:
        files = [module.__file__ for name, module in sys.modules.items() if name.partition(".")[0] in PACKAGES]
        seen = {"files": files, "programs": self._programs, "symptom": self._symptom, "test": self._failed_test}
        self._destination.write_text(json.dumps(seen))
