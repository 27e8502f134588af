"""`refhalide conform`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from conformance.backends.halide.jit import float_build
from conformance.cli.options import check_junit_path, json_option, settings_from, verdict_options
from conformance.cli.outcome import Outcome, conclude
from conformance.suite import summary
from conformance.suite.cases import CORPUS, Case, find_cases, selected
from conformance.suite.known_failures import SHIPPED, read_known_failures
from conformance.suite.runs import Run, run_cases
from conformance.support.junit import write_junit
from conformance.support.settings import TIMEOUT_SECONDS, Settings


@click.command()
@click.argument("folders", metavar="[FOLDER]...", nargs=-1, type=Path)
@verdict_options(TIMEOUT_SECONDS)
@click.option(
    "--only",
    "patterns",
    metavar="PATTERN",
    multiple=True,
    help="A feature, a case's name or FEATURE/NAME, with * and ? as wildcards. May be repeated.",
)
@click.option(
    "--known-failures",
    "listing",
    metavar="FILE",
    type=Path,
    help="The cases that may fail, in place of the list that comes with refhalide.",
)
@click.option("--junit", metavar="FILE", type=Path, help="Also write the results as JUnit XML.")
@json_option
def conform(as_json: bool, **options: Any) -> None:
    """Run the corpus, or the cases in each FOLDER, and print a table by feature.

    The backend must build what it is given, as replay and halide do.
    """
    conclude(lambda: _conform(settings_from(options), **options), as_json, lambda error: {"passed": False})


def _conform(
    settings: Settings,
    *,
    folders: Sequence[Path],
    backends: Sequence[str],
    patterns: Sequence[str],
    listing: Path | None,
    junit: Path | None,
) -> Outcome:
    check_junit_path(junit)
    available = find_cases(folders or [CORPUS])
    cases = selected(available, patterns)
    known = read_known_failures(listing or SHIPPED, {case.name for case in [*available, *find_cases([CORPUS])]})

    def listed(backend: str, case: Case) -> str | None:
        return known.reason(backend, case.name) if listing or case.is_shipped else None

    runs = run_cases(cases, backends, settings, listed)
    if junit:
        write_junit(junit, summary.as_entries(runs))
    notes = []
    if len(cases) < len(available):
        notes.append(f"Only {len(cases)} of the {len(available)} cases were chosen.")
    if any(run.reason is not None for run in runs):
        notes.append(f"The known failures are those of {listing or 'the list that comes with refhalide'}.")
    notes += _caveats(runs, settings)
    return Outcome(summary.as_text(runs), summary.as_data(runs), notes, summary.exit_status(runs))


def _caveats(runs: Sequence[Run], settings: Settings) -> Iterator[str]:
    """The table hides each match's verdict, so what qualifies those verdicts is repeated here."""
    verdicts = "\n".join(run.result.message for run in runs)
    yield from (sentence for sentence in map(float_build, (True, False)) if sentence in verdicts)
    if settings.has_tolerance:
        yield "The tolerance that was given was in force."
    elif lenient := dict.fromkeys(run.case.name for run in runs if run.result.has_intervals):
        yield f"Floats were judged by intervals in {', '.join(lenient)}."
