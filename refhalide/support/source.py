"""Where in the user's program something was written."""

import linecache
import os
from typing import NamedTuple


class SourceLine(NamedTuple):
    """Line 0 stands for the whole of a file that is not text."""

    file: str
    line: int

    @property
    def text(self) -> str:
        return linecache.getline(self.file, self.line).strip() if self.line else ""

    def __str__(self) -> str:
        file = self.file.removeprefix(os.getcwd() + os.sep)
        return f"{file}:{self.line}" if self.line else file
