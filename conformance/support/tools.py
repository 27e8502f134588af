"""Finding a program that a backend needs, and reading the commands that users give."""

import os
import re
import shlex
import shutil
from dataclasses import dataclass

from refhalide.support.errors import UnsupportedError

_BACKSLASH_OR_QUOTED = re.compile(
    r"""
    '[^']*' | "(?:\\.|[^"\\])*"
    | (?P<in_a_path> (?<!\S)\\\\(?=[\w.-]+\\) | \\(?=[\w.{-]) )
    | \\.
    """,
    re.VERBOSE | re.DOTALL,
)


def words_of(command: str) -> list[str]:
    """As a POSIX shell splits it, except that a backslash before a name is part of a path, and escapes nothing."""
    return shlex.split(_BACKSLASH_OR_QUOTED.sub(lambda found: found[0] * (2 if found["in_a_path"] else 1), command))


@dataclass(frozen=True)
class Tool:
    """`setting` is the environment variable that overrides the search. It holds a command, which may have arguments."""

    purpose: str
    setting: str
    names: tuple[str, ...]
    advice: str

    def command(self) -> list[str]:
        if given := os.environ.get(self.setting):
            try:
                first, *rest = words_of(given)
            except ValueError:
                raise UnsupportedError(f"{self.setting} is {given!r}, which is not a command.") from None
            if not (found := shutil.which(first)):
                raise UnsupportedError(f"{self.setting} names {first}, which was not found or is not executable.")
            return [os.path.abspath(found), *rest]
        if not (found := next(filter(None, map(shutil.which, self.names)), None)):
            raise UnsupportedError(
                f"No {self.purpose} was found ({self.names[0]}). {self.advice} Or set {self.setting}."
            )
        return [os.path.abspath(found)]


CXX = Tool("C++ compiler", "REFHALIDE_CXX", ("g++", "clang++", "c++"), "On Debian or Ubuntu, install g++.")
