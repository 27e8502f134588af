"""Finding a program that a backend needs."""

import os
import shlex
import shutil
from dataclasses import dataclass

from refhalide.support.errors import UnsupportedError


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
                first, *rest = shlex.split(given)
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
