"""`refhalide exec`."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import click

from conformance.backends.replay import ReplayBackend
from conformance.cli.outcome import Outcome, conclude
from conformance.errors import BackendFault, FailureKind
from conformance.scripts.running import running
from conformance.support.settings import Settings
from conformance.verdict.judging import judge
from conformance.verdict.reference import reference_for
from refhalide.execute import replay
from refhalide.ir.program import Request
from refhalide.lang.running import callable as callables
from refhalide.lang.running import realizing
from refhalide.support.errors import HalideError, UndefinedError


@click.command("exec", context_settings={"allow_interspersed_args": False})
@click.argument("script")
@click.argument("arguments", metavar="[ARG]...", nargs=-1, type=click.UNPROCESSED)
@click.option("-m", "is_module", is_flag=True, help="SCRIPT is the name of a module, as for python -m.")
@click.option("--check", is_flag=True, help="Hold each realize to the oracle, with the sanitizer on.")
def exec_(script: str, arguments: tuple[str, ...], is_module: bool, check: bool) -> None:
    """Run an unchanged `import halide` script on refhalide."""

    def work() -> Outcome:
        failures: list[HalideError] = []
        try:
            with (
                _checking(failures) if check else nullcontext(),
                running(Path(script), "__main__", arguments, is_module=is_module),
            ):
                pass
        except SystemExit:
            if not failures:
                raise
        if failures:
            raise failures[0]
        return Outcome()

    conclude(work)


@contextmanager
def _checking(failures: list[HalideError]) -> Iterator[None]:
    """A failure is raised at the call. It also goes into `failures`, since the script may catch it."""

    def checked(request: Request) -> None:
        try:
            _check(request)
        except (BackendFault, UndefinedError) as error:
            failures.append(error)
            raise
        replay(request)

    with patch.object(realizing, "replay", checked), patch.object(callables, "replay", checked):
        yield


def _check(request: Request) -> None:
    if not all(array.data.size for arrays in request.outputs.values() for array in arrays):
        return
    # What the pipeline prints is wanted once, from the run whose output the script gets.
    with redirect_stdout(io.StringIO()):
        result = judge("replay", ReplayBackend(), request, reference_for(request, Settings(full=True)), Settings())
    if result.status in ("mismatch", "fault"):
        raise BackendFault(result.cause.kind if result.cause else FailureKind.MISMATCH, result.message)
