"""What became of one golden."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Entry:
    """`status` is match, mismatch, missing, fault, refused or unavailable. Arrays are `[y, x]` or `[c, y, x]`.

    Either array may be absent, and the two may differ in shape or type. `severity` runs from 0, for a match, to 1, for
    a change in every pixel or one that cannot be measured. It puts the worst first. `accept` is the command that
    would make this the golden, and no other.
    """

    name: str
    status: str
    message: str
    severity: float = 0
    expected: NDArray[Any] | None = None
    actual: NDArray[Any] | None = None
    accept: str = ""

    @property
    def text(self) -> str:
        """The message, and how to accept it."""
        verb = "accept the change" if self.status == "mismatch" else "make it"
        return f"{self.message}\nTo {verb}, run {self.accept}" if self.accept else self.message
