"""`refhalide step`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import click

from conformance.cli.models import analyser, model_option
from conformance.cli.options import autoschedule_option, binding_options, extern_option
from conformance.cli.outcome import Outcome, conclude, title_of
from conformance.errors import EXIT_STATUS
from conformance.spec.binding import bind
from conformance.spec.definition import Spec
from conformance.spec.loading import load_spec
from conformance.spec.seeding import fitted_size
from conformance.teaching.live import serve
from refhalide.ir.expr import Const
from refhalide.ir.schedule import Split
from refhalide.support.errors import UsageError
from refhalide.support.files import write_text
from refhalide.view.gif.animation import write_gif
from refhalide.view.html.page import page
from refhalide.view.terminal.session import run_stepper
from refhalide.view.traces.annotation import annotated
from refhalide.view.traces.events import TraceData
from refhalide.view.traces.recording import trace_request

MOST_SCHEDULES = 4
_SMALL_SIZE = (10, 6, 3)
_MOST_DEFAULT_POINTS = 400
_TAIL, _LARGEST_TILE_WITH_A_TAIL = 2, 16


@click.command()
@click.argument("specs", metavar="SPEC...", nargs=-1, required=True)
@binding_options
@autoschedule_option
@extern_option
@model_option
@click.option("--html", "--report", metavar="FILE", type=Path, help="Write a page to step through in a browser.")
@click.option("--gif", metavar="FILE", type=Path, help="Write an animation, for slides.")
@click.option("--live", is_flag=True, help="Serve the page on this machine, and redraw it when a file is saved.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="For --live. Default: a free one.")
def step(
    specs: Sequence[str],
    html: Path | None,
    gif: Path | None,
    live: bool,
    port: int,
    as_json: bool,
    files: Mapping[str, str],
    values: Mapping[str, str],
    size: tuple[int, ...] | None,
    target: str,
    autoschedule: str,
    externs: Sequence[Path],
    model: str,
) -> None:
    """Step through the loop nest: in the terminal, unless a file is asked for.

    Several SPECs are shown side by side.
    """

    def work() -> Outcome:
        if len(specs) > MOST_SCHEDULES:
            raise UsageError(f"At most {MOST_SCHEDULES} schedules fit side by side.")
        if as_json and not (html or gif):
            raise UsageError("--json needs --html or --gif. For the events as data, use refhalide.view.trace.")
        for path in filter(None, (html, gif)):
            if not path.parent.is_dir():
                raise UsageError(f"Cannot write {path}: there is no folder {path.parent}.")
        if live and (html or gif):
            raise UsageError("--live serves the page, so leave out --html and --gif.")
        if live:
            named = [*specs, *(text.rpartition(":")[0] for text in specs), *files.values(), model]
            serve(record, [Path(each) for each in named if Path(each).is_file()], port, click.echo)
        return _shown(record(), html, gif)

    def record() -> list[TraceData]:
        analyse = analyser(model, target)
        loaded = [load_spec(text, values, target, autoschedule, externs) for text in specs]
        traces = []
        for text, spec in zip(specs, loaded, strict=True):
            extents = size or _default_size(spec, loaded)
            # A recording's outputs are as they were only at its own size.
            buffers = spec.buffers if extents == spec.size else {}
            # Seeded data of the output's size has its edges where a learner can see them. The photograph does not.
            request, _ = bind(replace(spec, images={}, buffers=buffers), files, extents)
            trace = trace_request(request, title_of(text, request))
            analysis = analyse(request)
            traces.append(annotated(trace, analysis) if analysis else trace)
        return traces

    conclude(work, as_json)


def _shown(traces: Sequence[TraceData], html: Path | None, gif: Path | None) -> Outcome:
    notes: list[str] = []
    if html:
        write_text(html, page(traces))
    if gif:
        notes += write_gif(gif, traces)
    if not (html or gif):
        run_stepper(traces)
    findings = [f"{each.title}: {each.events[-1].sentence}" for each in traces if each.events[-1].kind == "finding"]
    written = [str(path) for path in (html, gif) if path]
    steps = " and ".join(f"{len(each.events) - 1:,}" for each in traces)
    text = "\n".join([*(f"Wrote {path}: {steps} steps." for path in written), *(findings if written else [])])
    return Outcome(text, {"files": written, "findings": findings}, notes, EXIT_STATUS["fault" if findings else "match"])


def _default_size(spec: Spec, together: Sequence[Spec]) -> tuple[int, ...]:
    """The file's own if it is small. Otherwise just large enough to hold a tile, and a tail if tiles are small."""
    if spec.size and math.prod(spec.size) <= _MOST_DEFAULT_POINTS:
        return spec.size
    axes = [var.name() for var in spec.pipeline.outputs()[0].args()]
    extents = [*_SMALL_SIZE, *[2] * len(axes)][: len(axes)]
    for program in [each.pipeline._freeze() for each in together if not each.autoscheduler]:
        stages = program.functions[program.outputs[0]].schedule.stages
        for step in [each for stage in stages for each in stage.rewrites]:
            if isinstance(step, Split) and isinstance(step.factor, Const) and step.old in axes:
                axis = axes.index(step.old)
                factor = int(step.factor.value)
                tail = _TAIL if factor <= _LARGEST_TILE_WITH_A_TAIL else 0
                extents[axis] = max(extents[axis], factor + tail)
    return fitted_size(spec.pipeline._freeze(), list(map(min, extents, spec.size or extents)))
