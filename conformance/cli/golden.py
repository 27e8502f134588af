"""`refhalide golden check` and `refhalide golden update`."""

import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from conformance.backends.native.shipped import FileBackend
from conformance.backends.protocol import Backend
from conformance.backends.registry import find_backend
from conformance.cli.options import backend_options, json_option, settings_from
from conformance.cli.outcome import Outcome, conclude
from conformance.errors import exit_status, status_of
from conformance.goldens.entries import Entry
from conformance.goldens.folder import DEFAULT, Folder
from conformance.goldens.report import write_report
from conformance.goldens.summary import write_summary
from conformance.support import junit, progress
from conformance.support.settings import TIMEOUT_SECONDS
from refhalide.support.errors import HalideError
from refhalide.support.files import make_folder

_VERDICTS: dict[str, junit.Verdict] = {"match": "passed", "mismatch": "failure", "missing": "failure"}

_folder = click.argument("folder", metavar="[DIR]", type=Path, default=DEFAULT)
_only = click.option("--only", metavar="NAME", multiple=True, help="Just this golden. May be repeated.")


@click.group()
def golden() -> None:
    """Golden-image regression, from DIR/manifest.toml. DIR defaults to golden_images."""


@golden.command()
@_folder
@_only
@backend_options(TIMEOUT_SECONDS)
@click.option("--report", "--html", metavar="FILE", type=Path, help="Write an HTML report of what changed.")
@click.option("--summary", metavar="FILE", type=Path, help="Write a few lines of Markdown, for a pull request.")
@click.option("--junit", "xml", metavar="FILE", type=Path, help="Also write the results as JUnit XML.")
@json_option
def check(
    folder: Path,
    only: Sequence[str],
    backends: Sequence[str],
    report: Path | None,
    summary: Path | None,
    xml: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Compare each backend's output with the stored goldens."""

    def work() -> Outcome:
        goldens = Folder(folder, only)
        settings = settings_from(options)
        found = dict(each for name in backends for each in _with_variants(name))
        for path in filter(None, (report, summary, xml)):
            make_folder(path.parent)
        results: list[tuple[str, Entry]] = []
        with progress.counting("goldens", len(goldens.listings), "goldens") as advance, progress.hidden():
            for listing in goldens.listings:
                results += goldens.check(listing, found, settings)
                advance(1)
        notes = [f"{path} is in no entry of the manifest." for path in goldens.unused()]
        entries = [replace(entry, name=f"{entry.name} on {name}") for name, entry in results]
        if summary:
            write_summary(summary, entries)
        if report:
            write_report(report, entries)
            notes.append(f"Wrote {report}.")
        elif any(entry.status == "mismatch" for _, entry in results):
            notes.append("To see what changed, add --report report.html.")
        if xml:
            junit.write_junit(xml, [_junit_entry(backend, entry) for backend, entry in results])
        return _outcome(results, notes)

    conclude(work, as_json, lambda error: {"passed": False})


def _with_variants(name: str) -> list[tuple[str, Backend]]:
    """A library for several targets is a backend for each."""
    backend = find_backend(name)
    if isinstance(backend, FileBackend) and len(backend.variants) > 1:
        return [(f"{name} ({each.name})", each) for each in backend.variants]
    return [(name, backend)]


def _junit_entry(backend: str, entry: Entry) -> junit.Entry:
    return junit.Entry("golden", backend, entry.name, _VERDICTS.get(entry.status, "error"), entry.text)


def _outcome(results: Sequence[tuple[str, Entry]], notes: Sequence[str]) -> Outcome:
    lines = []
    for backend, entry in sorted(results, key=lambda each: each[1].severity):
        lines.append(f"{entry.name} on {backend}: {entry.status}")
        # A match that needed its limits says so.
        if entry.status != "match" or not entry.message.startswith("All"):
            lines.append(textwrap.indent(entry.text, "  "))
    counts = Counter(entry.status for _, entry in results)
    lines.append(", ".join(f"{count} {status}" for status, count in counts.most_common()))
    data = [
        {"name": each.name, "backend": backend, "status": each.status, "message": each.text, "accept": each.accept}
        for backend, each in results
    ]
    status = exit_status("mismatch" if each == "missing" else each for each in counts)
    return Outcome("\n".join(lines), {"passed": not status, "results": data}, notes, status)


@golden.command()
@_folder
@_only
@click.option("--prune", is_flag=True, help="Also remove the goldens that are in no entry of the manifest.")
@json_option
def update(folder: Path, only: Sequence[str], prune: bool, as_json: bool) -> None:
    """Make the goldens from the oracle. Only those that change are written."""

    def work() -> Outcome:
        goldens = Folder(folder, only)
        results = []
        with progress.counting("update", len(goldens.listings), "goldens") as advance:
            for listing in goldens.listings:
                try:
                    status, message = "written" if goldens.update(listing) else "unchanged", ""
                except HalideError as error:
                    status, message = status_of(error), str(error)
                results.append({"name": listing.name, "status": status, "message": message})
                advance(1)
        lines = [
            f"{each['name']}: {each['status']}\n{textwrap.indent(each['message'], '  ')}".rstrip() for each in results
        ]
        notes = []
        for path in goldens.unused():
            if prune:
                path.unlink()
            notes.append(f"{path} is in no entry of the manifest{', and was removed' if prune else ''}.")
        return Outcome("\n".join(lines), {"results": results}, notes, exit_status(each["status"] for each in results))

    conclude(work, as_json)
