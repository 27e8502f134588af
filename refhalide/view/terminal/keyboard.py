"""A POSIX terminal, taken over for single keys and whole screens."""

import os
import select
import signal
import sys
import termios
import tty
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from types import FrameType

import click
from prompt_toolkit.input import create_input
from prompt_toolkit.keys import Keys

# The other screen, with no cursor and no wrapping.
_ENTER, _LEAVE = "\x1b[?1049h\x1b[?25l\x1b[?7l", "\x1b[?7h\x1b[?25h\x1b[?1049l"


class Terminal:
    """The terminal on standard input and output."""

    def __init__(self) -> None:
        self._input = create_input(sys.stdin)
        self._pending: list[str] = []
        self._settings = termios.tcgetattr(sys.stdin)

    @contextmanager
    def taken(self) -> Iterator[None]:
        """Switches to single keys on the alternate screen, and restores the terminal however the block ends."""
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
        tty.setcbreak(sys.stdin, termios.TCSANOW)
        os.write(sys.stdout.fileno(), _ENTER.encode())

    def _leave(self) -> None:
        # A terminal that has gone needs no restoring.
        with suppress(OSError, termios.error):
            termios.tcsetattr(sys.stdin, termios.TCSANOW, self._settings)
            os.write(sys.stdout.fileno(), _LEAVE.encode())

    def _terminate(self, number: int, frame: FrameType | None) -> None:
        sys.exit(128 + number)

    def _suspend(self, number: int, frame: FrameType | None) -> None:
        self._leave()
        signal.raise_signal(signal.SIGSTOP)
        self._enter()
        # Any key makes the stepper draw its screen again.
        self._pending.append(Keys.ControlL)

    def size(self) -> tuple[int, int]:
        """Columns and rows."""
        columns, rows = os.get_terminal_size(sys.stdout.fileno())
        return max(2, columns or 80), rows or 24

    def draw(self, lines: Sequence[str]) -> None:
        """Replaces the screen with these lines."""
        lines = [click.unstyle(line) for line in lines] if os.environ.get("NO_COLOR") else lines
        # Each line is cleared first: clearing after a full one would take its last character.
        text = "\x1b[H" + "\n".join(f"\x1b[2K{line}" for line in lines)
        sys.stdout.buffer.write(text.encode(sys.stdout.encoding, "replace"))
        sys.stdout.flush()

    def key(self, seconds: float) -> str | None:
        """A character or one of `Keys`, or None if none came in time. Raises EOFError once the input is closed."""
        if not self._pending:
            is_ready, _, _ = select.select([sys.stdin], [], [], seconds)
            # Only a pause tells Escape from the start of an escape sequence.
            presses = self._input.read_keys() if is_ready else self._input.flush_keys()
            if self._input.closed:
                raise EOFError
            self._pending += [press.key for press in presses]
        return self._pending.pop(0) if self._pending else None
