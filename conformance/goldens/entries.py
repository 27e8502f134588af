"""What became of one golden."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Entry:
    """`status` is match, mismatch, missing, fault, refused or unavailable. Arrays are `[y, x]` or `[c, y, x]`.

    Either array may be absent, and the two may differ in shape or type. `severity` runs from 0, for a match, to 1, for
    a change in every pixel or one that cannot be measured. It puts the worst first.
    """

    name: str
    status: str
    message: str
    severity: float = 0
    expected: NDArray[Any] | None = None
    actual: NDArray[Any] | None = None
