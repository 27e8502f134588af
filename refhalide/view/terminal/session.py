"""The stepper on standard input and output, whatever they are."""

import io
import os
import sys
from collections.abc import Sequence

from refhalide.support.files import discard_output
from refhalide.view.terminal.debugger import Debugger
from refhalide.view.terminal.piped import print_traces, run_commands
from refhalide.view.traces.events import TraceData
from refhalide.view.traces.labels import printable


def run_stepper(traces: Sequence[TraceData]) -> None:
    """Takes single keys on a terminal, and otherwise commands a line at a time. With neither, prints every step."""
    try:
        if sys.stdin is None or (sys.stdin.isatty() and not sys.stdout.isatty()):
            print_traces(traces)
        elif sys.stdin.isatty() and os.name == "posix" and os.environ.get("TERM") != "dumb":
            # Only POSIX has termios.
            from refhalide.view.terminal.interactive import Stepper

            Stepper(Debugger(traces)).run()
            # The stepper's screen has gone, and the exit status needs its reason.
            for trace in [each for each in traces if each.events[-1].kind == "finding"]:
                print(printable(f"{trace.title}: {trace.events[-1].sentence}"))
        else:
            if sys.stdin.isatty():
                print("Type a command on each line. help lists them.")
            if isinstance(sys.stdin, io.TextIOWrapper):
                sys.stdin.reconfigure(errors="replace")
            run_commands(traces, sys.stdin)
    except BrokenPipeError:
        discard_output()
