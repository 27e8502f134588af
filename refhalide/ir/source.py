"""Where in the user's program something was written."""

import linecache
import os
from typing import NamedTuple


class SourceLine(NamedTuple):
    file: str
    line: int

    @property
    def text(self) -> str:
        return linecache.getline(self.file, self.line).strip()

    def __str__(self) -> str:
        inside = os.getcwd() + os.sep
        return f"{self.file.removeprefix(inside)}:{self.line}"
