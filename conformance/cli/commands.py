"""The commands. Their docstrings are their help."""

import inspect
import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from conformance.binding import show_size
from conformance.checking import check_request
from conformance.cli.compare import compare
from conformance.cli.conform import conform
from conformance.cli.doctor import doctor
from conformance.cli.fuzz import fuzz
from conformance.cli.gen import gen
from conformance.cli.golden import golden
from conformance.cli.models import analyser, as_results, model_option
from conformance.cli.options import json_option, pipeline_options, prepared, settings_from, verdict_options
from conformance.cli.outcome import Outcome, conclude
from conformance.cli.shrunk import write_reproducers
from conformance.cli.step import step
from conformance.errors import UsageError, exit_status
from conformance.files import write_text
from conformance.images.chain_ends import check_output_files
from conformance.images.frames import file_of
from conformance.images.writing import check_writable, is_lossy, write_image
from conformance.judging import failure
from conformance.replaying import replay_schedule
from conformance.report import Report
from conformance.scripts import running
from conformance.settings import TIMEOUT_SECONDS
from conformance.spec import gallery_module
from refhalide import gallery
from refhalide.ir.program import Request
from refhalide.view import explanation


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="refhalide")
def main() -> None:
    """A reference interpreter for Halide: check that a schedule keeps the algorithm's answer.

    SPEC is FILE.py:NAME, where NAME is a Func, a Pipeline, a Generator or a function of no arguments that returns one,
    or FILE.hlpipe, or a gallery entry such as blur or blur:sliding.

    \b
    Exit status: 0 all agree
                 1 a mismatch or a finding
                 2 bad usage, a bad file or an illegal program
                 3 a missing tool or an unsupported feature
    """


main.add_command(conform)
main.add_command(doctor)
main.add_command(compare)
main.add_command(fuzz)
main.add_command(gen)
main.add_command(golden)
main.add_command(step)


def _size(request: Request) -> list[int]:
    return list(request.outputs[request.program.outputs[0]][0].data.shape)


def _title(spec: str, request: Request) -> str:
    return f"{spec} at {show_size(_size(request))}" if _size(request) else spec


@main.command()
@pipeline_options
@verdict_options(TIMEOUT_SECONDS)
@click.option(
    "--full",
    is_flag=True,
    help="Ask the oracle at every point. Without it, a large output is sampled and compared with a plain replay.",
)
@model_option
@click.option("--out", metavar="DIR", type=Path, help="Shrink what fails, and write it there as a standalone script.")
@click.option("--keep", metavar="DIR", type=Path, help="Save the hvx backend's object, assembly and program there.")
def check(backends: tuple[str, ...], out: Path | None, as_json: bool, **options: Any) -> None:
    """Compare each backend's output with the oracle's."""

    def work() -> Outcome:
        settings, analyse = settings_from(options), analyser(options["model"], options["target"])
        spec, request, notes = prepared(options)
        report = check_request(request, backends, settings, spec.origin)
        notes += write_reproducers(request, report, settings, out) if out else []
        # A schedule that a backend refuses may be one that no model can follow either.
        analysis = None if any(each.status == "refused" for each in report.results) else analyse(request)
        report = Report((*report.results, *as_results(options["model"], analysis)))
        data = {**asdict(report), "size": _size(request)}
        if analysis:
            data["model"] = analysis.as_data()
            notes += [f"The model {options['model']} finds no fault."] * (not analysis.findings)
            notes += [f"The model warns: {each.message}" for each in analysis.warnings]
        status = exit_status(result.status for result in report.results)
        return Outcome(f"{_title(options['spec'], request)}\n{report}", data, notes, status)

    # With no results, a script that asks whether all of them match would be told yes.
    conclude(work, as_json, lambda error: {"results": [asdict(failure(name, error)) for name in backends]})


@main.command()
@pipeline_options
@click.option(
    "-o",
    "--output",
    "paths",
    metavar="FILE",
    type=Path,
    multiple=True,
    required=True,
    help="A .png, .tif, .pgm, .ppm, .jpg or .npy file, or a raw frame such as out.yuv:nv12. "
    "Repeat it for each output and each element of a Tuple.",
)
def run(paths: tuple[Path, ...], as_json: bool, **options: Any) -> None:
    """Compute the output by replaying the schedule."""

    def work() -> Outcome:
        _, request, notes = prepared(options)
        arrays = [array.data.T for arrays in request.outputs.values() for array in arrays]
        if not len(arrays) == len(paths) == len({file_of(path).resolve() for path in paths}):
            raise UsageError(f"Give each output a file of its own with -o. The pipeline has {len(arrays)}.")
        for path, array in zip(paths, arrays, strict=True):
            check_writable(path, array)
        check_output_files(request.program, paths)
        notes += replay_schedule(request).caveats
        lines, outputs = [], []
        for path, array in zip(paths, arrays, strict=True):
            write_image(path, array)
            lines.append(f"Wrote {path}: {show_size(array.shape[::-1])}, {array.dtype}.")
            outputs.append({"file": str(file_of(path)), "type": array.dtype.name, "extents": array.shape[::-1]})
        notes += [f"JPEG is lossy, so {path} does not hold the exact values." for path in paths if is_lossy(path)]
        return Outcome("\n".join(lines), {"outputs": outputs}, notes)

    conclude(work, as_json)


@main.command()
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
        measured, analysis = replay_schedule(request, measure=True), analyse(request)
        points = math.prod(_size(request))
        parts = [_title(options["spec"], request), explanation.as_text(measured, points)]
        data = {**explanation.as_data(measured, points), "size": _size(request)}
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


@main.command("exec", context_settings={"allow_interspersed_args": False})
@click.argument("script", type=Path)
@click.argument("arguments", metavar="[ARG]...", nargs=-1, type=click.UNPROCESSED)
def exec_(script: Path, arguments: tuple[str, ...]) -> None:
    """Run an unchanged `import halide` script on refhalide."""

    def work() -> Outcome:
        with running(script, "__main__", arguments):
            return Outcome()

    conclude(work)


@main.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the gallery's pipelines and their schedules."""
    lines, entries = [], {}
    for entry, names in gallery.SCHEDULES.items():
        module = gallery_module(entry)
        schedules = {name: inspect.getdoc(getattr(module, name)) for name in names}
        entries[entry] = {"summary": module.__doc__, "default": names[0], "schedules": schedules}
        lines.append(f"{entry:<24}{module.__doc__}")
        for name, summary in schedules.items():
            lines.append(f"  {f'{entry}:{name}':<22}{summary}{' (default)' if name == names[0] else ''}")
    conclude(lambda: Outcome("\n".join(lines), {"gallery": entries}), as_json)
