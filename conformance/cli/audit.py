"""`refhalide audit`."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

from conformance.audit.judging import Plan, Verdict, verdict_on
from conformance.audit.report import Audit, folded
from conformance.audit.watching import Limits, watch
from conformance.backends.registry import find_backend
from conformance.cli.options import (
    Command,
    check_junit_path,
    extern_option,
    json_option,
    settings_from,
    verdict_options,
)
from conformance.cli.outcome import Outcome, conclude
from conformance.spec.externs import Models
from conformance.support import progress
from conformance.support.cleanup import temporary_folder
from conformance.support.junit import write_junit
from conformance.support.pools import pool_of
from conformance.support.settings import TIMEOUT_SECONDS
from refhalide.interop.recordings.reading import SUFFIX
from refhalide.support.errors import UnsupportedError
from refhalide.support.files import make_folder, replacing

# Starting a process takes as long as judging this many small recordings.
_RECORDINGS_PER_JOB = 40


def _limit(flag: str, keyword: str, help: str) -> Callable[[Command], Command]:
    default = getattr(Limits, keyword)
    return click.option(
        flag, keyword, metavar="N", type=click.IntRange(1, 10**9), default=default, show_default=True, help=help
    )


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", metavar="-- COMMAND...", nargs=-1, required=True, type=click.UNPROCESSED)
@verdict_options(TIMEOUT_SECONDS, backends=())
@extern_option
@click.option("--keep", "kept", metavar="DIR", type=Path, help="Save the recordings there. Each is a SPEC.")
@click.option("--junit", metavar="FILE", type=Path, help="Also write the results as JUnit XML.")
@click.option("--jobs", metavar="N", type=click.IntRange(1, 1024), help="How many processes judge. Default: the cores.")
@_limit("--most-calls", "calls", "Of one pipeline at one size. After that, only each power of two is recorded.")
@_limit("--most-recordings", "recordings", "In all.")
@_limit("--most-megabytes", "megabytes", "Of the buffers of one call.")
@json_option
def audit(as_json: bool, **options: Any) -> None:
    """Run COMMAND on real Halide, and hold every output that it computes to the oracle.

    Each schedule is also replayed under the sanitizer, and run on each --backend.
    """
    conclude(lambda: _audit(as_json, options), as_json, lambda error: {"realizations": []})


def _audit(as_json: bool, options: dict[str, Any]) -> Outcome:
    backends = tuple(name for name in dict.fromkeys(options["backends"]) if name != "replay")
    plan = Plan(
        settings_from(options),
        backends,
        tuple(path.absolute() if path.exists() else path for path in options["externs"]),
    )
    limits = Limits(options["calls"], options["recordings"], options["megabytes"])
    _check_usage(plan, options)
    with temporary_folder() as folder:
        watched = watch(options["command"], folder, limits, prints_to_errors=as_json)
        kept = _keep(watched.recordings, options["kept"]) if options["kept"] else {}
        verdicts = _verdicts(plan, watched.recordings, options["jobs"] or os.cpu_count() or 1)
    found = Audit(watched, limits, folded(verdicts), kept)
    if options["junit"]:
        write_junit(options["junit"], found.as_junit())
    return Outcome(str(found), found.as_data(), found.notes, found.exit_status)


def _check_usage(plan: Plan, options: dict[str, Any]) -> None:
    """Before the command runs, which may take long."""
    check_junit_path(options["junit"])
    Models(plan.externs)
    if options["kept"]:
        make_folder(options["kept"])
    for name in plan.backends:
        try:
            find_backend(name)
        except UnsupportedError as error:
            raise UnsupportedError(f"The backend {name} cannot run here. {error.message}") from error


def _keep(recordings: Sequence[Path], folder: Path) -> dict[Path, Path]:
    """Those of an earlier audit stay, and these take the next numbers."""
    last = max((int(path.stem) for path in folder.glob(f"*{SUFFIX}") if path.stem.isdecimal()), default=0)
    kept = {path: folder / f"{number:04}{SUFFIX}" for number, path in enumerate(recordings, last + 1)}
    for path, copy in kept.items():
        with replacing(copy) as file:
            file.write(path.read_bytes())
    return kept


def _verdicts(plan: Plan, recordings: Sequence[Path], jobs: int) -> list[Verdict]:
    jobs = min(jobs, 1 + len(recordings) // _RECORDINGS_PER_JOB)
    verdicts = []
    with pool_of(jobs, None) as (pool, _), progress.counting("audit", len(recordings), "calls") as advance:
        for verdict in (pool.map if pool else map)(partial(verdict_on, plan), recordings):
            verdicts.append(verdict)
            advance(1)
    return verdicts
