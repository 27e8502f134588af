"""Where in the program a recorded call was made."""

import os
import re
import shutil
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from conformance.support.processes import run_with_timeout
from refhalide.support.source import SourceLine

_SECONDS = 30


class Place(NamedTuple):
    """`source` has no line for a C++ program that has no debugging information. `function` is then what is known."""

    source: SourceLine
    test: str = ""
    function: str = ""

    def __str__(self) -> str:
        line = f"{self.source}, in {self.function}" if self.function else str(self.source)
        return f"{self.test}, at {line}" if self.test else line


def place_of(recorded: Mapping[str, Any]) -> Place:
    test = re.sub(r" \((setup|call|teardown)\)$", "", recorded.get("test", ""))
    if "file" in recorded:
        return Place(SourceLine(recorded["file"], recorded["line"]), test)
    frames = [frame for path, offset in recorded.get("frames", ()) for frame in _frames(path, offset)]
    # Halide's header has templates that call `realize` for the program.
    own = (each for each in frames if not re.match(r"(\S+ )?(Halide|std)::", each.function))
    found = next(own, frames[0] if frames else Place(SourceLine("an unknown place", 0)))
    return Place(found.source, test, "" if found.source.line else found.function)


@cache
def _frames(path: str, offset: int) -> list[Place]:
    """Innermost first, where calls were inlined."""
    if not (tool := shutil.which("addr2line") or shutil.which("llvm-addr2line")):
        return [Place(SourceLine(path, 0))]
    lines = run_with_timeout([tool, "-f", "-C", "-i", "-e", path, hex(offset)], _SECONDS).stdout.splitlines()
    found = []
    for function, position in zip(lines[::2], lines[1::2], strict=False):
        known = re.match(r"(.+):([1-9]\d*)", position)
        source = SourceLine(os.path.normpath(known[1]), int(known[2])) if known else SourceLine(path, 0)
        name = function.replace("(anonymous namespace)::", "").partition("(")[0]
        found.append(Place(source, function=name.strip("?")))
    return found or [Place(SourceLine(path, 0))]
