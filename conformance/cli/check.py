"""`refhalide check`."""

from pathlib import Path
from typing import Any

import click

from conformance.cli.models import analyser, as_results, model_option
from conformance.cli.options import (
    budget_option,
    full_option,
    loaded,
    out_option,
    pipeline_options,
    settings_from,
    verdict_options,
)
from conformance.cli.outcome import EarlyText, Outcome, conclude, title_of
from conformance.errors import EXIT_STATUS, exit_status
from conformance.exploration.explorer import Explorer
from conformance.exploration.starting import with_every_param
from conformance.fuzz.from_a_check import write_reproducers
from conformance.spec.binding import bind
from conformance.spec.definition import Spec
from conformance.spec.loading import load_spec
from conformance.support.settings import TIMEOUT_SECONDS
from conformance.teaching.against import StandIn, on_the_same_data
from conformance.teaching.budgets import budget_result, checked_budget
from conformance.verdict.checking import results_for
from conformance.verdict.judging import failure
from conformance.verdict.report import Report, Result
from refhalide.ir.program import Program
from refhalide.models.choice import model_named
from refhalide.models.cpu.figures import Machine
from refhalide.support.errors import UsageError


@click.command()
@pipeline_options
@verdict_options(TIMEOUT_SECONDS)
@click.option("--sweep", is_flag=True, help="Also try other sizes, mins, layouts, and Params that were not given.")
@click.option("--strict", is_flag=True, help="Exit with 3 if something never ran, or a point could not be judged.")
@click.option("--against", metavar="SPEC", help="Take the right answer, the data and the size from this pipeline.")
@budget_option
@full_option
@model_option
@out_option(metavar="DIR", help="Shrink what fails, and write it there as a standalone script.")
@click.option("--keep", metavar="DIR", type=Path, help="Save a native backend's object, assembly and program there.")
def check(
    backends: tuple[str, ...], sweep: bool, strict: bool, out: Path | None, as_json: bool, **options: Any
) -> None:
    """Compare each backend's output with the oracle's."""

    def work() -> Outcome:
        settings = settings_from(options)
        analyse = analyser(options["model"], options["target"])
        if options["against"] and out:
            raise UsageError("--out shrinks one pipeline, so it cannot go with --against.")
        spec, student = _teacher_and_student(options) if options["against"] else (loaded(options), None)
        budget = checked_budget(spec.budget if student else {}) | checked_budget(options["budget"])
        spec = with_every_param(spec) if sweep else spec
        request, notes = bind(spec, options["files"], options["size"])
        own = on_the_same_data(student, request) if student else request
        given = [StandIn(name, student) for name in dict.fromkeys(backends)] if student else backends
        explorer = Explorer(spec, options["files"], settings, sweep, frozenset(options["values"]))
        title = title_of(options["spec"], own) + f", against {options['against']}" * bool(student)
        early = EarlyText()
        results: list[Result] = []

        def announce(result: Result) -> None:
            early.show(f"{title}\n{Report((*results, result))}")

        for result in results_for(request, given, settings, spec.origin, explorer, announce):
            results.append(result)
        notes += explorer.notes
        if out:
            notes += write_reproducers(Report(tuple(results)), settings, out)
        # A schedule that a backend refuses may be one that no model can follow either.
        analysis = None if any(each.status == "refused" for each in results) else analyse(own)
        if budget and all(each.status == "match" for each in results):
            model = model_named(options["model"] or "cpu")
            results.append(budget_result(budget, spec.hint, own, model if isinstance(model, Machine) else Machine()))
        report = Report((*results, *as_results(options["model"], analysis)))
        data = {**report.as_data(), "size": list(request.size)}
        if analysis:
            data["model"] = analysis.as_data()
            if not analysis.findings:
                notes.append(analysis.idle or f"The model {options['model']} finds no fault.")
            notes += [f"The model warns: {each.message}" for each in analysis.warnings]
        status = exit_status(result.status for result in report.results)
        if strict and not status and any(each.unreached or each.undecided_points for each in results):
            status = EXIT_STATUS["unavailable"]
            notes.append("Under --strict, what never ran or could not be judged makes the exit status 3.")
        return Outcome(f"{title}\n{report}", data, notes, status, early.shown)

    # With no results, a script that asks whether all of them match would be told yes.
    conclude(work, as_json, lambda error: {"results": [failure(name, error).as_data() for name in backends]})


def _teacher_and_student(options: dict[str, Any]) -> tuple[Spec, Program]:
    student = load_spec(options["spec"], options["values"], options["target"])
    return loaded({**options, "spec": options["against"]}), student.pipeline._freeze()
