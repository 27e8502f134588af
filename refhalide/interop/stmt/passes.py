"""Halide's log of a lowering, cut into the statement after each pass."""

import re
from dataclasses import dataclass
from functools import cached_property

from refhalide.interop.stmt.parsing import parse
from refhalide.interop.stmt.syntax import Statement

# What follows these has had its kernels and its parallel loops taken out.
_LAST = "final simplification"
# Before this, the bounds of the loops are names that stand for nothing.
FIRST = "computation bounds inference"
# A statement has no blank line, except after the `in` of a value that spans lines, and a store then goes on.
_LOGGED = re.compile(r"^Lowering after ([^\n]*?):?( \(unchanged\))?\n(.*?)(?=^\n(?:[A-Z]|\n|\Z))", re.M | re.S)


@dataclass(frozen=True, eq=False)
class Pass:
    """`name` is Halide's own heading, less its first two words."""

    name: str
    text: str

    @cached_property
    def statement(self) -> Statement:
        return parse(self.text)


def passes_in(log: str) -> list[Pass]:
    """Those that can run and that changed the text, in order. It is empty if the lowering never finished."""
    found = [Pass(each[1], each[3]) for each in _LOGGED.finditer(log) if not each[2]]
    names = [each.name for each in found]
    if _LAST not in names:
        return []
    first, last = names.index(FIRST if FIRST in names else _LAST), names.index(_LAST)
    return [each for at, each in enumerate(found[: last + 1]) if at == first or _is_new(found, at, first)]


def _is_new(passes: list[Pass], position: int, first: int) -> bool:
    return position > first and passes[position].text != passes[position - 1].text
