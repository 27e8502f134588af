"""A POSIX terminal, taken over for single keys and whole screens.

click.getchar will not do: playing needs a timeout, and it drops keys typed while the screen is drawn.
"""

import codecs
import os
import re
import select
import signal
import sys
import termios
import tty
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from types import FrameType

import click

# The other screen, with no cursor and no wrapping.
_ENTER, _LEAVE = "\x1b[?1049h\x1b[?25l\x1b[?7l", "\x1b[?7h\x1b[?25h\x1b[?1049l"
_KEY = re.compile(r"\x1b(?:\[[0-9;]*|O)[A-Za-z~]|.", re.DOTALL)
_UNFINISHED = re.compile(r"\x1b(?:\[[0-9;]*|O)?")
_ESCAPE_SECONDS = 0.05
_NAMES = {"A": "up", "B": "down", "C": "right", "D": "left", "H": "home", "F": "end", "1~": "home", "4~": "end"}


class Terminal:
    def __init__(self) -> None:
        self._input, self._pending = sys.stdin.fileno(), ""
        self._decoder = codecs.getincrementaldecoder(sys.stdin.encoding)("replace")
        self._settings = termios.tcgetattr(self._input)

    @contextmanager
    def taken(self) -> Iterator[None]:
        handlers = {signal.SIGTERM: self._terminate, signal.SIGTSTP: self._suspend}
        before = {number: signal.signal(number, handler) for number, handler in handlers.items()}
        try:
            self._enter()
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
            self._leave()

    def _enter(self) -> None:
        tty.setcbreak(self._input, termios.TCSANOW)
        os.write(sys.stdout.fileno(), _ENTER.encode())

    def _leave(self) -> None:
        # A terminal that has gone needs no restoring.
        with suppress(OSError, termios.error):
            termios.tcsetattr(self._input, termios.TCSANOW, self._settings)
            os.write(sys.stdout.fileno(), _LEAVE.encode())

    def _terminate(self, number: int, frame: FrameType | None) -> None:
        sys.exit(128 + number)

    def _suspend(self, number: int, frame: FrameType | None) -> None:
        self._leave()
        signal.raise_signal(signal.SIGSTOP)
        self._enter()
        self._pending += "\f"

    def size(self) -> tuple[int, int]:
        columns, rows = os.get_terminal_size(sys.stdout.fileno())
        return max(2, columns or 80), rows or 24

    def draw(self, lines: Sequence[str]) -> None:
        lines = [click.unstyle(line) for line in lines] if os.environ.get("NO_COLOR") else lines
        # Each line is cleared first: clearing after a full one would take its last character.
        text = "\x1b[H" + "\n".join(f"\x1b[2K{line}" for line in lines)
        sys.stdout.buffer.write(text.encode(sys.stdout.encoding, "replace"))
        sys.stdout.flush()

    def key(self, seconds: float) -> str | None:
        """A character or a name such as "left", or None if none came in time."""
        if not self._pending:
            self._read(seconds)
        if _UNFINISHED.fullmatch(self._pending):
            self._read(_ESCAPE_SECONDS)
        match = _KEY.match(self._pending)
        if match is None:
            return None
        key, self._pending = match[0], self._pending[match.end() :]
        return key if len(key) == 1 else _NAMES.get(key[2:], "")

    def _read(self, seconds: float) -> None:
        if select.select([self._input], [], [], seconds)[0]:
            data = os.read(self._input, 1024)
            if not data:
                raise EOFError
            self._pending += self._decoder.decode(data)
