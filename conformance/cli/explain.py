"""`refhalide explain`."""

from pathlib import Path
from typing import Any

import click

from conformance.cli.models import as_results, model_option
from conformance.cli.options import pipeline_options, prepared
from conformance.cli.outcome import Outcome, conclude, title_of
from conformance.errors import exit_status
from conformance.spec.autoscheduling import directives_to_paste
from conformance.teaching.explaining import explained
from conformance.teaching.timing import measured_ms
from refhalide.lower.lowering import PASSES
from refhalide.models.choice import model_named
from refhalide.models.cpu.analysis import show_ms
from refhalide.support.errors import UsageError
from refhalide.support.files import write_text
from refhalide.view import explanation


@click.command()
@pipeline_options
@model_option
@click.option("--after", type=click.Choice(list(PASSES)), help="Print only the statement as this pass leaves it.")
@click.option("--timeline", metavar="FILE.svg", type=Path, help="Draw the Hexagon model's threads and transfers.")
@click.option("--measure", is_flag=True, help="Also time real Halide's default build on this machine.")
def explain(after: str | None, timeline: Path | None, measure: bool, as_json: bool, **options: Any) -> None:
    """Show the loop nest, regions, work and memory."""

    def work() -> Outcome:
        if timeline and timeline.suffix.lower() != ".svg":
            raise UsageError(f"The timeline is an SVG picture, so name it FILE.svg, and not {timeline}.")
        model = model_named(options["model"]) if options["model"] else None
        spec, request, notes = prepared(options)
        if after:
            text = explanation.after_pass(request, after)
            return Outcome(f"{title_of(options['spec'], request)}, after {after}\n\n{text}", {"loop_nest": text}, notes)
        found = explained(request, model, options["target"])
        parts, data, analysis = [title_of(options["spec"], request), str(found)], found.as_data(), found._analysis
        if options["autoschedule"]:
            lines = directives_to_paste(request, spec.pipeline._freeze())
            parts.append("\n    ".join([f"The schedule of {options['autoschedule']}", *lines]))
            data["directives"] = "\n".join(lines)
        if measure:
            data["measured_ms"] = measured_ms(request, options["target"] or "host")
            parts.append(f"Measured\n  Real Halide takes {show_ms(data['measured_ms'])} ms on this machine.")
        if timeline:
            if not (analysis and analysis.picture):
                raise UsageError("--timeline needs --model hexagon-v75.")
            write_text(timeline, analysis.picture)
            notes.append(f"Wrote {timeline}.")
        status = exit_status(result.status for result in as_results("", analysis))
        return Outcome("\n\n".join(parts) + "\n", data, [*notes, *found._caveats] if as_json else notes, status)

    conclude(work, as_json)
