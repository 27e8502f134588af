"""The verdicts of one check."""

import textwrap
from dataclasses import dataclass, field, fields
from typing import Any

from conformance.errors import Cause


@dataclass(frozen=True)
class Result:
    """`status` is match, mismatch, fault, refused or unavailable. `mismatches` counts the values that differ.

    `oracle_points` were compared with the oracle: every point, or none if the backend gave no output. `plain_points`
    and `unchecked_points` are always 0, and are kept for programs that read them.

    `undecided_points` lie within intervals that are too wide to mean anything. If that is most of an output, the
    status is `unavailable`.

    `cause` is the kind of a mismatch or a fault, by which failures are grouped and shrunk.
    """

    backend: str
    status: str
    mismatches: int
    message: str
    oracle_points: int = 0
    plain_points: int = 0
    unchecked_points: int = 0
    undecided_points: int = 0
    has_intervals: bool = field(default=False, kw_only=True, repr=False, compare=False)
    cause: Cause | None = field(default=None, kw_only=True, repr=False, compare=False)

    def as_data(self) -> dict[str, Any]:
        """The result as `--json` prints it."""
        return {each.name: getattr(self, each.name) for each in fields(self) if each.repr}

    def __str__(self) -> str:
        return f"{self.backend}: {self.status}\n{textwrap.indent(self.message, '  ')}"


@dataclass(frozen=True)
class Report:
    """A result for each backend, in the order asked. The report is true only if every one is a match."""

    results: tuple[Result, ...]

    def as_data(self) -> dict[str, Any]:
        """The report as `--json` prints it."""
        return {"results": [result.as_data() for result in self.results]}

    def __bool__(self) -> bool:
        return {result.status for result in self.results} == {"match"}

    def __str__(self) -> str:
        return "\n".join(map(str, self.results))
