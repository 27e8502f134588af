"""The verdicts of one check."""

import textwrap
from dataclasses import dataclass


@dataclass(frozen=True)
class Result:
    """`status` is match, mismatch, fault, refused or unavailable. `mismatches` counts the values that differ.

    Of the outputs' points, `oracle_points` were compared with the oracle, `plain_points` with a replay of the plainest
    schedule, and `unchecked_points` with nothing. All three are 0 if the backend gave no output.
    """

    backend: str
    status: str
    mismatches: int
    message: str
    oracle_points: int = 0
    plain_points: int = 0
    unchecked_points: int = 0

    def __str__(self) -> str:
        return f"{self.backend}: {self.status}\n{textwrap.indent(self.message, '  ')}"


@dataclass(frozen=True)
class Report:
    """A result for each backend, in the order asked. The report is true only if every one is a match."""

    results: tuple[Result, ...]

    def __bool__(self) -> bool:
        return {result.status for result in self.results} == {"match"}

    def __str__(self) -> str:
        return "\n".join(map(str, self.results))
