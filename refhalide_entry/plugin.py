"""The pytest plugin. Every run of pytest loads this, so it imports nothing heavy until a test asks for `golden`."""

import os
from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from conformance.goldens.fixture import GoldenFixture

_FIXTURE = pytest.StashKey["GoldenFixture"]()
# With any of these options, a golden that no test used may still belong to one.
_NARROWING = "keyword markexpr deselect ignore ignore_glob lf stepwise collectonly setuponly"

_REPORT_OPTIONS = ("--golden-report", "--golden-html")


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("golden", "golden images (refhalide)")
    group.addoption("--golden-update", action="store_true", help="Write the goldens that are missing or differ.")
    group.addoption("--golden-only", metavar="NAME", action="append", default=[], help="Update only this golden.")
    group.addoption("--golden-prune", action="store_true", help="Remove the goldens that no test uses.")
    group.addoption(*_REPORT_OPTIONS, metavar="FILE", type=Path, help="Where to write the HTML report.")
    group.addoption("--golden-summary", metavar="FILE", type=Path, help="Where to write a summary in Markdown.")
    parser.addini("golden_dir", "The folder of goldens, from the root directory.", default="golden_images")


def _our_packages() -> AbstractContextManager[None]:
    from refhalide.support.neighbours import our_packages

    return our_packages()


def _folder(config: pytest.Config) -> Path:
    return config.rootpath / str(config.getini("golden_dir")).replace("\\", "/")


def _check_root(config: pytest.Config) -> None:
    """pytest chooses its root before it knows our options, and takes any word that names a file for a test."""
    given, report = config.invocation_params, config.getoption("golden_report")
    if set(_REPORT_OPTIONS).isdisjoint(given.args) or config.inipath or config.getoption("rootdir"):
        return
    path = (given.dir / report).resolve()
    if path.exists() and not path.is_relative_to(given.dir.resolve()):
        raise pytest.UsageError(
            f"Write --golden-report={report}, with the =. Without it, pytest takes the report for a test when it "
            "chooses its root directory, and the goldens would be looked for in the wrong place."
        )


def pytest_configure(config: pytest.Config) -> None:
    # Under xdist, the workers' reports reach the controller, and only it sums up.
    if not hasattr(config, "workerinput"):
        _check_root(config)
        config.pluginmanager.register(_Tally(config))


@pytest.fixture
def golden(request: pytest.FixtureRequest) -> Iterator["GoldenFixture"]:
    """`golden.check(array_or_buffer, name=None, **limits)` compares with this test's stored golden image."""
    with _our_packages():
        from conformance.goldens.fixture import GoldenFixture

    config, node_id = request.config, request.node.nodeid
    updates, only = config.getoption("golden_update"), config.getoption("golden_only")
    file = os.path.relpath(request.node.path, config.invocation_params.dir)
    fixture = GoldenFixture(_folder(config), node_id, updates, only, f"{file}::{node_id.partition('::')[2]}")
    request.node.stash[_FIXTURE] = fixture
    yield fixture
    # Another fixture may have checked a golden as it was torn down.
    if failures := fixture._unreported():
        pytest.fail(failures, pytrace=False)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, Any, None]:
    """A check that fails lets the test go on, so that the later ones are compared too. It fails the test here."""
    outcome = yield
    if _FIXTURE not in item.stash or not (failures := item.stash[_FIXTURE]._unreported()):
        return
    if outcome.excinfo and not isinstance(outcome.excinfo[1], pytest.skip.Exception):
        outcome.excinfo[1].add_note(failures)
    else:
        outcome.force_exception(pytest.fail.Exception(failures, pytrace=False))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    report = (yield).get_result()
    if report.when == "teardown" and _FIXTURE in item.stash:
        report.goldens = item.stash[_FIXTURE]._records
        del item.stash[_FIXTURE]


class _Tally:
    def __init__(self, config: pytest.Config) -> None:
        self._config, self._lines = config, list[str]()
        self._records: list[dict[str, Any]] = []
        self._unfinished: set[str] = set()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._records += getattr(report, "goldens", [])
        self.pytest_collectreport(report)

    def pytest_collectreport(self, report: pytest.CollectReport | pytest.TestReport) -> None:
        if not report.passed:
            self._unfinished.add(report.nodeid)

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        config, folder = self._config, _folder(self._config)
        is_asked = config.getoption("golden_report") or config.getoption("golden_summary")
        if not self._records and not (folder / "version.txt").exists() and not is_asked:
            return
        is_full = exitstatus in (0, 1) and not session.shouldfail and not session.shouldstop
        is_full &= not any(config.getoption(name, None) for name in _NARROWING.split())
        with _our_packages():
            from conformance.goldens import session as summary

            self._lines = summary.conclude(config, folder, self._records, self._unfinished if is_full else None)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._lines:
            terminalreporter.section("golden images")
            for line in self._lines:
                terminalreporter.write_line(line)
