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
from refhalide.lower.lowering import PASSES
from refhalide.support.errors import UsageError
from refhalide.support.files import write_text
from refhalide.view import explanation


@click.command()
@pipeline_options
@model_option
@click.option("--after", type=click.Choice(list(PASSES)), help="Print only the statement as this pass leaves it.")
@click.option("--timeline", metavar="FILE.svg", type=Path, help="Draw the Hexagon model's threads and transfers.")
def explain(after: str | None, timeline: Path | None, as_json: bool, **options: Any) -> None:
    """Show the loop nest, regions, work and memory."""

    def work() -> Outcome:
        if timeline and timeline.suffix.lower() != ".svg":
            raise UsageError(f"The timeline is an SVG picture, so name it FILE.svg, and not {timeline}.")
        analyse = analyser(options["model"], options["target"])
        _, request, notes = prepared(options)
        if after:
            text = explanation.after_pass(request, after)
            return Outcome(f"{title_of(options['spec'], request)}, after {after}\n\n{text}", {"loop_nest": text}, notes)
        measured = replay_schedule(request, only_counts=True)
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
