"""A fault, as one substitution in one source file."""

from dataclasses import dataclass
from pathlib import Path


class ExperimentError(Exception):
    """The experiment itself is broken, so it says nothing about the tests."""


@dataclass(frozen=True)
class Mutant:
    """`path` is relative to the `refhalide` package, unless it starts with `oracle/`.

    For a fault that the random pipelines miss, `first_test` saves time by naming the file to try before them.
    """

    name: str
    path: str
    old: str
    new: str
    first_test: str | None = None

    def file(self, root: Path) -> Path:
        return root / self.path if self.path.startswith("oracle/") else root / "refhalide" / self.path

    def source(self, root: Path) -> str:
        """The text of the file under `root`, with the fault in it."""
        file = self.file(root)
        text = file.read_text(encoding="utf-8") if file.is_file() else ""
        if (count := text.count(self.old)) != 1:
            raise ExperimentError(f"'{self.name}' needs `{self.old}` once in {self.path}, and it occurs {count} times.")
        mutated = text.replace(self.old, self.new)
        try:
            compile(mutated, self.path, "exec")
        except SyntaxError as error:
            raise ExperimentError(f"'{self.name}' does not compile: {error}") from error
        return mutated
