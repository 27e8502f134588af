"""Where a wrong statement first parts from a right one, and what the pass between them changed there."""

import difflib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from refhalide.interop.stmt.running import Arguments, Interpreter
from refhalide.interop.stmt.scope import Stored

_MOST_CHANGES, _WIDTH = 3, 110
_LEAST_LIKENESS = 0.5
# The name that a `let`, a loop, an allocation or a store gives a value.
_DEFINED = re.compile(r" *(?:let |allocate |realize |(?:for|parallel|unrolled|vectorized|gpu_)\S* \()?([\w.$]+)")
_LONG_FLOAT = re.compile(r"\b[0-9]+\.[0-9]{10,}(?:e[+-][0-9]+)?([fh]?)")


def wrong_store(right: Interpreter, wrong: Interpreter, arguments: Arguments) -> int | None:
    """The line of the first store of a value that the right statement never stores to that Func.

    Failing that, it is the last store to the first wrong point of an output.
    """
    stored: dict[str, list[Any]] = defaultdict(list)
    strangers: list[int] = []

    def compare(store: Stored) -> None:
        if not strangers and store.memory.name in known and not np.isin(_bits(store), known[store.memory.name]).all():
            strangers.append(store.line)

    expected = right.run(arguments, lambda store: stored[store.memory.name].append(_bits(store)))
    known = {name: np.unique(np.concatenate(parts)) for name, parts in stored.items()}
    outputs = wrong.run(arguments, compare)
    for name, ours, theirs in zip(arguments.outputs, outputs, expected, strict=True):
        if not strangers and (ours != theirs).any():
            return wrong.last_store(arguments, name, np.argwhere(ours != theirs)[0])[0]
    return next(iter(strangers), None)


def _bits(store: Stored) -> Any:
    return np.unique(store.data[store.is_clean].view(f"u{store.data.itemsize}")).astype(np.uint64)


def plain_floats(text: str) -> str:
    """With only the digits that tell each float from its neighbours."""

    def shortest(found: re.Match[str]) -> str:
        return f"{(np.float32 if found[1] else np.float64)(found[0].rstrip('fh'))!s}{found[1]}"

    return _LONG_FLOAT.sub(shortest, text)


def changes_around(before: str, after: str, line: int) -> Iterator[str]:
    """As a diff: that line of `after`, which is marked, and the nearest changes among the lines that it depends on."""
    old, new = (plain_floats(text).split("\n") for text in (before, after))
    matcher = difflib.SequenceMatcher(None, [each.strip() for each in old], [each.strip() for each in new])
    hunks = [each for each in matcher.get_opcodes() if each[0] != "equal"]
    replaced = {at: old[first:last] for _, first, last, start, end in hunks for at in range(start, end)}
    near = [at for at in _depended_on(new, line) if at in replaced][:_MOST_CHANGES]
    for at in sorted({line, *near}):
        added = new[at].strip()
        removed = max(replaced.get(at, []), key=lambda each: _likeness(each, added), default="").strip()
        # Where one line became several, it is shown with the likest.
        rivals = (_likeness(removed, new[each].strip()) for each in {line, *near})
        is_alike = _likeness(removed, added) >= max(_LEAST_LIKENESS, *rivals)
        start = next((at for at, pair in enumerate(zip(removed, added, strict=False)) if len(set(pair)) > 1), 0)
        if is_alike:
            yield f"- {_clipped(removed, start)}"
        yield f"{'>' if at == line else '+'} {_clipped(added, start * is_alike)}"


def _depended_on(lines: Sequence[str], line: int) -> Iterator[int]:
    """Upwards from a line: the conditions around it, and what defines or stores the names that it uses."""
    names, depth = _words(lines[line]), _indent(lines[line])
    for at in range(line - 1, -1, -1):
        defined = _DEFINED.match(lines[at])
        is_around = _indent(lines[at]) < depth and lines[at].endswith("{")
        depth = _indent(lines[at]) if is_around else depth
        if is_around or (defined and defined[1] in names):
            names |= _words(lines[at])
            yield at


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _words(line: str) -> set[str]:
    return set(re.findall(r"[\w.$]+", line))


def _likeness(line: str, other: str) -> float:
    """The share of their words that two lines have in common, and more if they define the same name."""
    ours, theirs = (_DEFINED.match(each) for each in (line, other))
    shared = len(_words(line) & _words(other)) / max(1, len(_words(line) | _words(other)))
    return shared + (_LEAST_LIKENESS if ours and theirs and ours[1] == theirs[1] else 0)


def _clipped(line: str, change: int) -> str:
    """A long line is shown from a little before its change."""
    start = max(0, min(change - _WIDTH // 4, len(line) - _WIDTH))
    return "... " * (start > 0) + line[start : start + _WIDTH] + " ..." * (len(line) > start + _WIDTH)
