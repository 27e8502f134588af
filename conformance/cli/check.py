"""`refhalide check`."""

from pathlib import Path
from typing import Any

import click

from conformance.cli.models import analyser, as_results, model_option
from conformance.cli.options import full_option, pipeline_options, prepared, settings_from, verdict_options
from conformance.cli.outcome import Outcome, conclude
from conformance.cli.shrunk import write_reproducers
from conformance.cli.titles import size_of, title_of
from conformance.errors import exit_status
from conformance.support.settings import TIMEOUT_SECONDS
from conformance.verdict.checking import check_request
from conformance.verdict.judging import failure
from conformance.verdict.report import Report


@click.command()
@pipeline_options
@verdict_options(TIMEOUT_SECONDS)
@full_option
@model_option
@click.option("--out", metavar="DIR", type=Path, help="Shrink what fails, and write it there as a standalone script.")
@click.option("--keep", metavar="DIR", type=Path, help="Save the hvx backend's object, assembly and program there.")
def check(backends: tuple[str, ...], out: Path | None, as_json: bool, **options: Any) -> None:
    """Compare each backend's output with the oracle's."""

    def work() -> Outcome:
        settings = settings_from(options)
        analyse = analyser(options["model"], options["target"])
        spec, request, notes = prepared(options)
        report = check_request(request, backends, settings, spec.origin)
        if out:
            notes += write_reproducers(request, report, settings, out)
        # A schedule that a backend refuses may be one that no model can follow either.
        analysis = None if any(each.status == "refused" for each in report.results) else analyse(request)
        report = Report((*report.results, *as_results(options["model"], analysis)))
        data = {**report.as_data(), "size": size_of(request)}
        if analysis:
            data["model"] = analysis.as_data()
            if not analysis.findings:
                notes.append(analysis.idle or f"The model {options['model']} finds no fault.")
            notes += [f"The model warns: {each.message}" for each in analysis.warnings]
        status = exit_status(result.status for result in report.results)
        return Outcome(f"{title_of(options['spec'], request)}\n{report}", data, notes, status)

    # With no results, a script that asks whether all of them match would be told yes.
    conclude(work, as_json, lambda error: {"results": [failure(name, error).as_data() for name in backends]})
