"""The words and signs of a printed statement, taken one at a time."""

import re

from refhalide.support.errors import UnsupportedError

NEWLINE, END = "\n", ""
_TOKEN = re.compile(
    r"""
    \d+\.\d+e[+-]\d+[fh]?
    | [\w.$:]+
    | \([A-Za-z_][\w: ]*\ \*(?:\ ?\*|\ ?const)*\)  # The type of a pointer
    | "(?:[^"\\\n]|\\.)*"
    | [<>=!]= | && | \|\| | \n | \S
    """,
    re.VERBOSE,
)
_NAME = re.compile(r"[\w.$:]+")
_SHOWN = 160


class Tokens:
    """`next` is the one that has yet to be taken, and `line` is where it stands."""

    def __init__(self, text: str) -> None:
        self.lines = text.split("\n")
        self.all = [*_TOKEN.findall(text), NEWLINE, END, END, END]
        self.next: str = self.all[0]
        self.line = 0
        self._position = 0

    def take(self) -> str:
        token = self.next
        if token == END:
            raise self.error("it ends too soon")
        self.line += token == NEWLINE
        self._position += 1
        self.next = self.all[self._position]
        return token

    def ahead(self, distance: int) -> str:
        return self.all[self._position + distance]

    def accept(self, token: str) -> bool:
        if self.next != token:
            return False
        self.take()
        return True

    def expect(self, *tokens: str) -> None:
        for token in tokens:
            if not self.accept(token):
                raise self.unexpected(repr(token))

    def name(self) -> str:
        if not _NAME.fullmatch(self.next):
            raise self.unexpected("a name")
        return self.take()

    def count(self) -> int:
        if not (self.next.isascii() and self.next.isdecimal() and len(self.next) <= 20):
            raise self.unexpected("a number")
        return int(self.take())

    def skip_lines(self) -> None:
        while self.next == NEWLINE:
            self.take()

    def unexpected(self, wanted: str) -> UnsupportedError:
        return self.error(f"{wanted} was expected, and not {self.next[:_SHOWN]!r}")

    def error(self, reason: str) -> UnsupportedError:
        line = min(self.line, len(self.lines) - 1)
        return UnsupportedError(f"Halide's statement cannot be read: {reason}.\n{quoted(self.lines[line], line)}")


def quoted(text: str, line: int) -> str:
    """One line of a statement, for a message."""
    text = text.strip()
    return f"  at its line {line + 1}: {text[:_SHOWN]}{' ...' * (len(text) > _SHOWN)}"
