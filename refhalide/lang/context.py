"""What the front end keeps per process: unique names, Halide's random counters, and the user's line."""

import itertools
import os
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from refhalide.support.errors import HalideError
from refhalide.support.source import SourceLine

_HERE = os.path.dirname(__file__) + os.sep
_DRIVERS = ("refhalide", "oracle.queries")
_uses: Counter[str] = Counter()
_pinned_lines: ContextVar[tuple[SourceLine | None, ...]] = ContextVar("pinned_lines", default=())

# Halide hashes both of these into its random numbers.
definitions_made: Iterator[int] = itertools.count()
random_calls_made: Iterator[int] = itertools.count()


def count_afresh() -> None:
    """Makes random numbers and the names of unnamed inputs what they would be in a new process."""
    global definitions_made, random_calls_made
    definitions_made, random_calls_made = itertools.count(), itertools.count()
    del _uses["p#"]


def user_line() -> SourceLine | None:
    """The innermost caller outside the front end and the tools that drive it."""
    if pinned := _pinned_lines.get():
        return pinned[-1]
    frame = sys._getframe(1)
    while frame.f_code.co_filename.startswith(_HERE) or frame.f_globals.get("__name__") in _DRIVERS:
        if frame.f_back is None:
            return None
        frame = frame.f_back
    return SourceLine(frame.f_code.co_filename, frame.f_lineno)


@contextmanager
def written_at(line: SourceLine | None) -> Iterator[None]:
    """For calls made on behalf of a declaration that ran long ago, or of a file that has no lines."""
    token = _pinned_lines.set((*_pinned_lines.get(), line))
    try:
        yield
    finally:
        _pinned_lines.reset(token)


def misuse(message: str, source: SourceLine | None = None) -> HalideError:
    return HalideError(message, source or user_line())


def fresh_name(letter: str) -> str:
    _uses[letter + "#"] += 1
    return f"{letter}{_uses[letter + '#'] - 1}"


def unique_name(name: str) -> str:
    """`name` the first time and then `name$1`, ... A name that `fresh_name` could make always gets a suffix."""
    count = _uses[name]
    _uses[name] += 1
    looks_generated = name[1:].isdigit() or name.rpartition("$")[2].isdigit()
    return f"{name}${count}" if count or looks_generated else name
