"""Which of Halide's passes makes a right statement wrong."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from refhalide.interop.stmt.passes import FIRST, Pass

CODE_GENERATION = "code generation"


@dataclass(frozen=True)
class Turn:
    """The statement after `right` is right, and the one after `wrong` is wrong. Those `between` cannot be run.

    There is no `wrong` if the last is right, and no `right` if the first that runs is wrong.
    """

    right: Pass | None
    wrong: Pass | None
    between: Sequence[Pass] = ()

    @property
    def name(self) -> str | None:
        """Halide's heading for the pass to blame, if it is certain."""
        return None if self.between else self.wrong.name if self.wrong else CODE_GENERATION

    @property
    def suspects(self) -> list[str]:
        """Each pass that may be to blame."""
        return [each.name for each in (*self.between, self.wrong)] if self.wrong else [CODE_GENERATION]

    @property
    def title(self) -> str:
        """For a group of failures."""
        return self.name or f"{self.suspects[-1]} or earlier"

    @property
    def sentence(self) -> str:
        """For a verdict."""
        if self.wrong is None:
            return f"Halide's last statement is right, so the fault is in {CODE_GENERATION} or in the runtime."
        if self.between:
            span = f"{self.between[0].name!r} to {self.wrong.name!r}"
            return f"The first wrong pass of Halide is one of those from {span}. Their statements cannot be run."
        if self.right is None:
            return f"Halide's statement is already wrong after {FIRST!r}, which is the first that can run."
        return f"The first wrong pass of Halide is {self.wrong.name!r}."


def find_turn(passes: Sequence[Pass], is_right: Callable[[Pass], bool | None]) -> Turn | None:
    """By bisection. `is_right` gives None for a statement that cannot be run, and so does this if the last cannot."""
    verdict = is_right(passes[-1])
    if verdict is not False:
        return Turn(passes[-1], None) if verdict else None
    right, wrong = -1, len(passes) - 1
    untried = list(range(wrong))
    while untried:
        position = untried.pop(len(untried) // 2)
        verdict = is_right(passes[position])
        if verdict is not None:
            right, wrong = (position, wrong) if verdict else (right, position)
            untried = [each for each in untried if right < each < wrong]
    return Turn(passes[right] if right >= 0 else None, passes[wrong], passes[right + 1 : wrong])
