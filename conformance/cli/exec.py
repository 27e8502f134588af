"""`refhalide exec`."""

from pathlib import Path

import click

from conformance.cli.outcome import Outcome, conclude
from conformance.scripts.running import running


@click.command("exec", context_settings={"allow_interspersed_args": False})
@click.argument("script", type=Path)
@click.argument("arguments", metavar="[ARG]...", nargs=-1, type=click.UNPROCESSED)
def exec_(script: Path, arguments: tuple[str, ...]) -> None:
    """Run an unchanged `import halide` script on refhalide."""

    def work() -> Outcome:
        with running(script, "__main__", arguments):
            return Outcome()

    conclude(work)
