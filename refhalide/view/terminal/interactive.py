"""The stepper driven by single keys."""

from collections.abc import Sequence
from contextlib import suppress

from prompt_toolkit.keys import Keys

from refhalide.support.errors import UsageError
from refhalide.view.terminal import screen
from refhalide.view.terminal.debugger import COMMANDS, PIXEL_HINT, Debugger, parse
from refhalide.view.terminal.keyboard import Terminal

# The command line that each key stands for. Ctrl-J is a newline.
_LINES = {command.key: command.name for command in COMMANDS} | {
    " ": "step", Keys.ControlJ: "step", Keys.Right: "step", Keys.Left: "back", Keys.Down: "over", Keys.Up: "out",
    Keys.Home: "go 1", Keys.End: "go end", Keys.Tab: "switch", "h": "help", Keys.ControlD: "quit",
}  # fmt: skip
_QUESTIONS = {
    "go": "Go to step: ",
    "run": "Run to pixel: ",
    "inspect": "Inspect pixel: ",
    "break": "Break on Func or pixel: ",
}
_PLAY_SECONDS, _RESIZE_SECONDS = 0.15, 0.25
_SCRUB_STOPS = 20


class Stepper:
    """Draws a debugger on the whole terminal, and turns keys into its commands."""

    def __init__(self, debugger: Debugger) -> None:
        self._debugger = debugger
        self._terminal = Terminal()
        self._message: Sequence[str] = []

    def run(self) -> None:
        """Returns when the user quits or the input ends."""
        with self._terminal.taken(), suppress(EOFError):
            while (line := self._next_line()) != "quit":
                self._message = []
                try:
                    self._obey(line)
                except UsageError as error:
                    self._message = [str(error)]

    def _draw(self, *last_line: str) -> None:
        width, height = self._terminal.size()
        self._terminal.draw(screen.screen(self._debugger, self._message, width, height, *last_line))

    def _wait(self) -> str:
        """The next key, or "" once the terminal is resized."""
        size = self._terminal.size()
        while (key := self._terminal.key(_RESIZE_SECONDS)) is None:
            if self._terminal.size() != size:
                return ""
        return key

    def _next_line(self) -> str:
        while True:
            self._draw()
            key = self._wait()
            if key in ("[", "]"):
                stride = max(1, len(self._debugger.cursor.trace.events) // _SCRUB_STOPS)
                return f"{'back' if key == '[' else 'step'} {stride}"
            if key in _LINES:
                return _LINES[key]

    def _obey(self, line: str) -> None:
        if line in _QUESTIONS:
            self._message = [] if line == "go" else [PIXEL_HINT]
            answer = self._ask(_QUESTIONS[line])
            self._message = []
            if answer is None:
                return
            line += f" {answer}"
        name, argument = parse(line)
        if name == "play":
            self._play()
        elif name in ("help", "counts", "table"):
            self._page(self._debugger.obey(name))
        else:
            self._message = self._debugger.obey(name, argument)

    def _ask(self, question: str) -> str | None:
        answer = ""
        while True:
            self._draw(f"{question}{answer}_")
            key = self._wait()
            if key in (Keys.ControlJ, Keys.Enter):
                return answer
            if key in (Keys.Escape, Keys.ControlD):
                return None
            if key == Keys.Backspace:
                answer = answer[:-1]
            elif len(key) == 1 and key.isprintable():
                answer += key

    def _play(self) -> None:
        while not (self._debugger.is_at_end or self._message):
            self._debugger.obey("step")
            self._message = self._debugger.stops()
            self._draw("Playing. Any key stops.")
            if not (self._debugger.is_at_end or self._message) and self._terminal.key(_PLAY_SECONDS) is not None:
                return

    def _page(self, lines: Sequence[str]) -> None:
        width, height = self._terminal.size()
        lines = screen.wrapped(lines, width)
        room = max(1, height - 1)
        for first in range(0, len(lines), room):
            page = lines[first : first + room]
            self._terminal.draw([*page, *[""] * (room - len(page)), "Press any key."[:width]])
            self._wait()
