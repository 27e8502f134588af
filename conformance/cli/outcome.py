"""How a command ends: as text or as JSON, and with which exit status."""

import json
import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext, redirect_stdout
from dataclasses import dataclass, field
from typing import Any, NoReturn

import click

from conformance.errors import EXIT_STATUS, status_of
from conformance.spec.shapes import show_size
from conformance.support.cleanup import clean_up_and_die, keeping_interrupts, on_sigterm
from refhalide.ir.program import Request
from refhalide.support.errors import HalideError, UndefinedError, UsageError
from refhalide.support.files import discard_output

INTERRUPTED = 130


@dataclass(frozen=True)
class Outcome:
    """`shown` is the start of the text, if that has been printed already."""

    text: str = ""
    data: dict[str, Any] = field(default_factory=dict)
    notes: Sequence[str] = ()
    status: int = 0
    shown: str = ""


class EarlyText:
    """Prints the start of a text that will take a while to finish. Under --json, that goes to standard error."""

    def __init__(self) -> None:
        self.shown = ""

    def show(self, text: str) -> None:
        """Each text starts with the one before."""
        try:
            click.echo(f"{text}\n".removeprefix(self.shown), nl=False)
        except BrokenPipeError:
            discard_output()
        self.shown = f"{text}\n"


def title_of(spec: str, request: Request) -> str:
    """How a command names what it ran."""
    return f"{spec} at {show_size(request.size)}" if request.size else spec


def conclude(
    work: Callable[[], Outcome],
    as_json: bool = False,
    data_for: Callable[[HalideError], dict[str, Any]] = lambda error: {},
) -> NoReturn:
    """Runs `work` and exits. `data_for` gives the keys that the command's JSON must have even after an error."""
    try:
        # What the user's file or its hl.print writes must not spoil the JSON.
        quiet = redirect_stdout(sys.stderr) if as_json else nullcontext()
        with on_sigterm(clean_up_and_die), keeping_interrupts(), quiet:
            outcome = work()
    except KeyboardInterrupt:
        # click would exit with 1, which means a mismatch.
        sys.exit(INTERRUPTED)
    except (HalideError, MemoryError) as caught:
        error = caught if isinstance(caught, HalideError) else UsageError("Out of memory. Try a smaller --size.")
        kind = "undefined" if isinstance(error, UndefinedError) else status_of(error)
        click.echo(f"{_HEADINGS[kind]}: {error}", err=True)
        data = {"error": {"kind": kind, "message": str(error)}, **data_for(error)}
        outcome = Outcome(data=data, status=EXIT_STATUS[status_of(error)])
    try:
        if as_json:
            click.echo(json.dumps({**outcome.data, "notes": list(outcome.notes)}))
        elif outcome.text:
            lines = [outcome.text, *(f"note: {note}" for note in outcome.notes)]
            click.echo("".join(f"{line}\n" for line in lines).removeprefix(outcome.shown), nl=False)
    except BrokenPipeError:
        # Here too click would exit with 1. The verdict stands, whether or not it is read.
        discard_output()
    sys.exit(outcome.status)


_HEADINGS = {"refused": "error", "undefined": "undefined program", "unavailable": "unsupported", "fault": "fault"}
