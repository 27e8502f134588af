"""`refhalide explain`."""

import math
from pathlib import Path
from typing import Any

import click

from conformance.backends.replay import replay_schedule
from conformance.cli.models import analyser, as_results, model_option
from conformance.cli.options import pipeline_options, prepared
from conformance.cli.outcome import Outcome, conclude
from conformance.cli.titles import size_of, title_of
from conformance.errors import exit_status
from refhalide.support.errors import UsageError
from refhalide.support.files import write_text
from refhalide.view import explanation


@click.command()
@pipeline_options
@model_option
@click.option("--timeline", metavar="FILE.svg", type=Path, help="Draw the Hexagon model's threads and transfers.")
def explain(timeline: Path | None, as_json: bool, **options: Any) -> None:
    """Show the loop nest, regions, work and memory."""

    def work() -> Outcome:
        if timeline and timeline.suffix.lower() != ".svg":
            raise UsageError(f"The timeline is an SVG picture, so name it FILE.svg, and not {timeline}.")
        analyse = analyser(options["model"], options["target"])
        _, request, notes = prepared(options)
        measured = replay_schedule(request, measure=True)
        analysis = analyse(request)
        points = math.prod(size_of(request))
        parts = [title_of(options["spec"], request), explanation.as_text(measured, points)]
        data = {**explanation.as_data(measured, points), "size": size_of(request)}
        if analysis:
            parts.append(analysis.as_text())
            data["model"] = analysis.as_data()
        if timeline:
            if not (analysis and analysis.picture):
                raise UsageError("--timeline needs --model hexagon-v75.")
            write_text(timeline, analysis.picture)
            notes.append(f"Wrote {timeline}.")
        status = exit_status(result.status for result in as_results("", analysis))
        return Outcome("\n\n".join(parts) + "\n", data, [*notes, *measured.caveats] if as_json else notes, status)

    conclude(work, as_json)
