"""The option --model, which `explain`, `check` and `step` share."""

from collections.abc import Callable

import click

from conformance.errors import Cause, FailureKind
from conformance.support import progress
from conformance.verdict.report import Result
from refhalide.ir.program import Request
from refhalide.models.choice import BUILT_IN, analysed, model_named
from refhalide.models.report import Analysis

model_option = click.option(
    "--model",
    metavar="NAME",
    default="",
    help=f"Also analyse it for {', '.join(BUILT_IN)}, or a .toml file that changes one's figures.",
)


def analyser(name: str, target: str) -> Callable[[Request], Analysis | None]:
    """A bad name or file is refused now, before any long work."""
    model = model_named(name) if name else None

    def analyse(request: Request) -> Analysis | None:
        with progress.waiting("model"):
            return analysed(model, request, target) if model else None

    return analyse


def as_results(name: str, analysis: Analysis | None) -> list[Result]:
    """A finding joins the results, so that a script which asks whether they all match is told no."""
    if analysis is None or not analysis.findings:
        return []
    message = "\n".join(each.message for each in analysis.findings)
    return [Result(f"model:{name}", "fault", 0, message, cause=Cause(FailureKind.MODEL_FINDING))]
