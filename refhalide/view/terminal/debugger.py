"""The stepper's commands. A key and a piped line both end up here."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from refhalide.support.errors import UsageError, show_region
from refhalide.view.terminal import inspection
from refhalide.view.terminal.inspection import named
from refhalide.view.traces.cursor import Cursor
from refhalide.view.traces.events import Cell, Event, TraceData
from refhalide.view.traces.labels import printable


class Command(NamedTuple):
    """A command's name, its key, and its line in the help. An `argument` in brackets is optional."""

    name: str
    key: str
    argument: str
    help: str


COMMANDS = (
    Command("step", "s", "[N]", "one step on (also Space, Right)"),
    Command("over", "n", "", "past what is inside this line (also Down)"),
    Command("out", "o", "", "past the rest of this loop or Func (also Up)"),
    Command("back", "b", "[N]", "one step back (also Left)"),
    Command("play", "p", "", "play until a key, a breakpoint or the end"),
    Command("go", "g", "STEP", "jump to a step (also Home, End, and [ ] to scrub)"),
    Command("run", "r", "PIXEL", "run until the pixel is written"),
    Command("inspect", "i", "PIXEL", "its value, what it read, when it is written"),
    Command("break", "k", "[FUNC|PIXEL]", "set or clear a breakpoint, or list them"),
    Command("continue", "c", "", "run to a breakpoint, a finding or the end"),
    Command("switch", "t", "[N]", "to the next schedule (also Tab)"),
    Command("counts", "f", "", "each Func's counts so far"),
    Command("table", "w", "", "work, memory and parallelism of each schedule"),
    Command("show", "v", "", "the nest and the grids"),
    Command("help", "?", "", "this list"),
    Command("quit", "q", "", "leave"),
)
PIXEL_HINT = "A pixel is written f(3, 2), or 3, 2 for the output."
_COORDINATE = r"-?[0-9]{1,18}"
_COORDINATES = rf"{_COORDINATE}(?:[, ]+{_COORDINATE})*"


def parse(line: str) -> tuple[str, str]:
    """The command's full name, and its argument."""
    word, argument, *_ = (*line.strip().split(maxsplit=1), "", "")
    command = next((each for each in COMMANDS if word in (each.name, each.key)), None)
    if command is None:
        raise UsageError(f"There is no command {word}. Try help.")
    if argument and not command.argument:
        raise UsageError(f"{command.name} takes nothing after it.")
    if not argument and command.argument.isalpha():
        raise UsageError(f"{command.name} needs a {command.argument.lower()}.")
    return command.name, argument


def _number(text: str, most: int | None = None, least: int = 1) -> int:
    digits = text.replace(",", "")
    if not re.fullmatch("[0-9]{1,18}", digits) or not least <= int(digits) <= (most or int(digits)):
        raise UsageError(f"Expected a number from {least} {f'to {most:,}' if most else 'up'}, and got {text}.")
    return int(digits)


class Debugger:
    """Each trace keeps its own place. Breakpoints are by name, so they hold in all."""

    def __init__(self, traces: Sequence[TraceData]) -> None:
        self.traces = traces
        self.current = 0
        self._cursors = [Cursor(trace) for trace in traces]
        self._breakpoints: list[str | Cell] = []

    @property
    def cursor(self) -> Cursor:
        """The cursor of the current trace."""
        return self._cursors[self.current]

    @property
    def is_at_end(self) -> bool:
        """Whether the current trace is at its last event."""
        return self.cursor.position == len(self.cursor.trace.events) - 1

    def obey(self, name: str, argument: str = "") -> list[str]:
        """Returns what there is to say. Playing, showing and quitting are up to the caller."""
        cursor = self.cursor
        match name:
            case "step":
                cursor.go(cursor.position + _number(argument or "1"))
            case "back":
                cursor.go(cursor.position - _number(argument or "1"))
            case "over":
                cursor.go(cursor.over())
            case "out":
                cursor.go(cursor.out())
            case "go":
                last = len(cursor.trace.events) - 1
                cursor.go(last if argument == "end" else _number(argument, last, least=0))
            case "run":
                return self._run_to(self._pixel(argument))
            case "inspect":
                return inspection.inspect(cursor, self._pixel(argument))
            case "break":
                return self._toggle(argument)
            case "continue":
                cursor.go(cursor.next_where(lambda event: bool(self._breakpoints_at(event))))
                return self.stops()
            case "switch":
                count = len(self.traces)
                self.current = _number(argument, count) - 1 if argument else (self.current + 1) % count
            case "counts":
                return inspection.counts_table(cursor)
            case "table":
                return inspection.totals_table(self.traces, self.current)
            case "help":
                usages = [f"{each.key}  {each.name + ' ' + each.argument:19} {each.help}" for each in COMMANDS]
                return [*usages, PIXEL_HINT]
        return []

    def stops(self) -> list[str]:
        """A sentence for each breakpoint that the current step meets."""
        return [f"Stopped at the breakpoint on {name}." for name in self._breakpoints_at(self.cursor.event)]

    def _breakpoints_at(self, event: Event) -> list[str]:
        return [_shown(each) for each in self._breakpoints if self._meets(event, each)]

    def _meets(self, event: Event, target: str | Cell) -> bool:
        """A Func is met when it is written, and an input when it is read."""
        grid = self.cursor.grids.get(target if isinstance(target, str) else target.grid)
        cells = event.reads if grid and grid.role == "input" else [write.cell for write in event.writes]
        cells += [event._slots[cell] for cell in cells if cell in event._slots]
        return any(target in (cell, cell.grid) for cell in cells)

    def _run_to(self, cell: Cell) -> list[str]:
        cursor = self.cursor
        positions = [at for at, event in enumerate(cursor.trace) if self._meets(event, cell)]
        if later := [at for at in positions if at > cursor.position]:
            cursor.go(later[0])
            return []
        verb = "reads" if cursor.grids[cell.grid].role == "input" else "writes"
        if positions:
            return [f"No later step {verb} {named(cell)}. The last was step {positions[-1]:,}."]
        return [f"No step {verb} {named(cell)}."]

    def _toggle(self, text: str) -> list[str]:
        if text:
            target = next((name for name in self.cursor.grids if printable(name) == text), None) or self._pixel(text)
            if target in self._breakpoints:
                self._breakpoints.remove(target)
            else:
                self._breakpoints.append(target)
        return [f"Breakpoints: {', '.join(map(_shown, self._breakpoints)) or 'none'}."]

    def _pixel(self, text: str) -> Cell:
        grids = {printable(name): grid for name, grid in self.cursor.grids.items()}
        if re.fullmatch(_COORDINATES, text):
            name = next(name for name, grid in grids.items() if grid.role == "output")
            numbers = text
        elif match := re.fullmatch(rf"(.*?) *\( *((?:{_COORDINATES})?) *\)", text):
            name, numbers = match.groups()
        else:
            name, _, numbers = text.partition(" ")
        if name not in grids:
            raise UsageError(f"Nothing stored is called {name}. There are {', '.join(grids)}. {PIXEL_HINT}")
        grid = grids[name]
        point = tuple(map(int, re.findall(_COORDINATE, numbers)))
        if len(point) != len(grid.extents) or not re.fullmatch(f"({_COORDINATES})?", numbers.strip()):
            raise UsageError(f"A pixel of {name} is written {name}({', '.join(grid.axes)}), with whole numbers.")
        if grid.index(point) is None:
            raise UsageError(f"{named(Cell(name, point))} is outside {show_region(grid.mins, grid.extents)}.")
        return Cell(grid.name, point)


def _shown(target: str | Cell) -> str:
    return target if isinstance(target, str) else named(target)
