"""Finding cases, and choosing among them."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from refhalide.support.errors import UsageError

CORPUS = Path(__file__).resolve().parents[1] / "corpus"


@dataclass(frozen=True)
class Case:
    path: Path

    @property
    def feature(self) -> str:
        return self.path.parent.name

    @property
    def name(self) -> str:
        return f"{self.feature}/{self.path.stem}"

    @property
    def is_shipped(self) -> bool:
        return self.path.is_relative_to(CORPUS)


def find_cases(folders: Sequence[Path]) -> list[Case]:
    """In order of name. Nothing is run."""
    found: dict[str, Case] = {}
    for folder in folders:
        if not folder.is_dir():
            raise UsageError(f"{folder} is not a folder. To choose among the cases, use --only.")
        cases = [Case(path) for path in _files(folder.resolve())]
        if not cases:
            raise UsageError(
                f"{folder} holds no cases. A case is a .py file whose name starts with neither _ nor a dot."
            )
        for case in cases:
            if found.setdefault(case.name, case) != case:
                raise UsageError(f"Two cases are called {case.name}: {found[case.name].path} and {case.path}.")
    return [found[name] for name in sorted(found)]


def _files(folder: Path) -> Iterator[Path]:
    """Unlike a glob, this does not pass over a folder that it cannot read, or one behind a link."""
    try:
        entries = [each for each in folder.iterdir() if not each.name.startswith(("_", "."))]
    except OSError as error:
        raise UsageError(f"Cannot read {folder}: {error.strerror}.") from error
    for entry in entries:
        if not os.path.isdir(entry):
            if entry.suffix == ".py":
                yield entry
        elif not any(entry.samefile(above) for above in entry.parents):
            yield from _files(entry)


def selected(cases: Sequence[Case], patterns: Sequence[str]) -> list[Case]:
    """A pattern is a feature, a file's stem or both, with the shell's wildcards. With none, every case is chosen."""
    for pattern in patterns:
        if not any(_matches(case, pattern) for case in cases):
            features = ", ".join(dict.fromkeys(case.feature for case in cases))
            raise UsageError(f"No feature or case is called {pattern!r}. The features are: {features}.")
    return [case for case in cases if not patterns or any(_matches(case, pattern) for pattern in patterns)]


def _matches(case: Case, pattern: str) -> bool:
    return any(text == pattern or fnmatchcase(text, pattern) for text in (case.feature, case.path.stem, case.name))
