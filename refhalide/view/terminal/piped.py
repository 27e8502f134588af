"""The stepper as plain text: commands a line at a time, or the whole trace."""

import sys
from collections.abc import Iterable, Sequence

import click

from refhalide.support.errors import UsageError
from refhalide.support.wording import counted
from refhalide.view.terminal import inspection
from refhalide.view.terminal.debugger import Debugger, parse
from refhalide.view.terminal.screen import screen
from refhalide.view.traces import labels
from refhalide.view.traces.events import TraceData

_SHOWN_WIDTH, _SHOWN_HEIGHT = 120, 80
_MOVES = ("step", "back", "over", "out", "go", "run", "continue", "switch")


def _say(lines: Iterable[str]) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    for line in lines:
        sys.stdout.write(labels.printable(line).encode(encoding, "backslashreplace").decode(encoding) + "\n")
    sys.stdout.flush()


def print_traces(traces: Sequence[TraceData]) -> None:
    """Prints each trace's nest and every step, and then a table if there are several."""
    for at, trace in enumerate(traces):
        if at:
            _say([""])
        _say([trace.title, "", *trace.nest, ""])
        digits = len(str(len(trace.events)))
        _say(f"{number:{digits}}  {event.sentence}" for number, event in enumerate(trace, 1))
    if len(traces) > 1:
        _say(["", *inspection.totals_table(traces)])


def run_commands(traces: Sequence[TraceData], lines: Iterable[str]) -> None:
    """A bad command is reported and the rest still run. With no command at all, prints the traces."""
    debugger = Debugger(traces)
    commands = failures = 0
    for number, line in enumerate(lines, 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        commands += 1
        try:
            name, argument = parse(line)
            if name == "quit":
                break
            _obey(debugger, name, argument)
        except UsageError as error:
            failures += 1
            click.echo(labels.printable(f"line {number}: {error}"), err=True)
    if not commands:
        print_traces(traces)
    if failures:
        raise UsageError(f"{counted(failures, 'command')} could not be run.")


def _obey(debugger: Debugger, name: str, argument: str) -> None:
    if name == "show":
        _say(map(click.unstyle, screen(debugger, [], _SHOWN_WIDTH, _SHOWN_HEIGHT, keys="")))
    elif name == "play":
        stops: list[str] = []
        while not (debugger.is_at_end or stops):
            debugger.obey("step")
            stops = debugger.stops()
            _say([*_place(debugger), *stops])
    else:
        answer = debugger.obey(name, argument)
        if name == "switch":
            _say([debugger.cursor.trace.title])
        _say([*_place(debugger), *answer] if name in _MOVES else answer)


def _place(debugger: Debugger) -> list[str]:
    event = debugger.cursor.event
    facts = "; ".join(filter(None, [labels.live_loops(event), labels.running_counts(event)]))
    return [f"{labels.progress(debugger.cursor)}: {event.sentence}", f"  {facts}"]
