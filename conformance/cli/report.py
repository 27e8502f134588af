"""`refhalide report`."""

import difflib
from collections.abc import Sequence
from pathlib import Path

import click

from conformance.cli.options import json_option, out_option
from conformance.cli.outcome import Outcome, conclude
from conformance.errors import EXIT_STATUS
from conformance.faults.catalogue import Fault, catalogue
from conformance.suite.cases import find_cases
from conformance.suite.upstream import HOW_TO_SHRINK, NotShown, report_on
from conformance.support import progress
from conformance.support.settings import Settings
from refhalide.support.errors import UnsupportedError, UsageError
from refhalide.support.files import write_text
from refhalide.support.wording import counted

_TIMEOUT_SECONDS = 30


@click.command()
@click.argument("subjects", metavar="[FAULT|FILE]...", nargs=-1)
@out_option("output", metavar="FILE", required=True, help="The Markdown file to write.")
@click.option("--backend", metavar="NAME", help="Where it fails. Default: the backend that it was found on.")
@click.option("--fast-math", is_flag=True, help="Report on Halide's default build, and not its StrictFloat one.")
@click.option(
    "--timeout",
    metavar="SECONDS",
    type=click.FloatRange(0, min_open=True),
    default=_TIMEOUT_SECONDS,
    show_default=True,
    help="For one run of the backend.",
)
@json_option
def report(
    subjects: Sequence[str], output: Path, backend: str | None, fast_math: bool, timeout: float, as_json: bool
) -> None:
    """Write a bug report for Halide's maintainers.

    FAULT is the name of a known fault, and FILE is a reproducer from fuzz or check --out, or a folder of them.
    With neither, every known fault is reported. Each is run first, and is left out if it does not fail.
    """
    conclude(lambda: _write(subjects, output, backend, Settings(fast_math=fast_math, timeout=timeout)), as_json)


def _write(subjects: Sequence[str], output: Path, backend: str | None, settings: Settings) -> Outcome:
    chosen = {name: found for subject in subjects or catalogue() for name, found in _found(subject).items()}
    if not output.parent.is_dir():
        raise UsageError(f"Cannot write {output}: there is no folder {output.parent}.")
    if output.suffix == ".py":
        raise UsageError(f"-o {output} would put Markdown in place of a program. Give a name such as report.md.")
    reports, notes = [], []
    with progress.counting("report", len(chosen), "cases") as advance, progress.hidden():
        for subject, (path, fault) in chosen.items():
            try:
                reports.append(report_on(path, backend, settings, fault))
            except NotShown as reason:
                notes.append(f"{subject} is left out: {reason}.")
            except UnsupportedError as error:
                notes.append(f"{subject} is left out, as it cannot run here. {error.message.splitlines()[0]}")
            advance(1)
    if reports:
        write_text(output, "\n".join(reports))
    text = f"Wrote {counted(len(reports), 'report')} to {output}." if reports else "Nothing was written."
    return Outcome(text, {"reports": len(reports)}, notes, EXIT_STATUS["unavailable"] if notes else 0)


def _found(subject: str) -> dict[str, tuple[Path, Fault | None]]:
    if fault := catalogue().get(subject):
        return {subject: (fault.paths[0], fault)}
    if Path(subject).is_dir():
        return {case.name: (case.path, None) for case in find_cases([Path(subject)])}
    if Path(subject).is_file():
        return {subject: (Path(subject).resolve(), None)}
    close = difflib.get_close_matches(subject, catalogue(), 1)
    advice = f"Did you mean {close[0]}?" if close else HOW_TO_SHRINK
    raise UsageError(f"{subject} is neither a known fault nor a reproducer. {advice}")
