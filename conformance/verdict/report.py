"""The verdicts of one check."""

import textwrap
from dataclasses import dataclass, field, fields
from typing import Any

from conformance.errors import Cause
from refhalide.ir.program import Request
from refhalide.support.notebooks import preformatted

_UNREACHED_SHOWN = 12


@dataclass(frozen=True)
class Result:
    """`status` is match, mismatch, fault, refused or unavailable. `mismatches` counts the values that differ.

    `oracle_points` were compared with the oracle: every point, or none if the backend gave no output. `plain_points`
    and `unchecked_points` are always 0, and are kept for programs that read them.

    `undecided_points` lie within intervals that are too wide to mean anything. If that is most of an output, the
    status is `unavailable`.

    `unreached` names each part of the pipeline that never ran, with its line.

    `first_wrong_pass` is Halide's own heading for the pass that is to blame for a failure, or `code generation`.

    `cause` is the kind of a mismatch or a fault, by which failures are grouped and shrunk. `request` has the data of
    the run that decided the status.
    """

    backend: str
    status: str
    mismatches: int
    message: str
    oracle_points: int = 0
    plain_points: int = 0
    unchecked_points: int = 0
    undecided_points: int = 0
    unreached: list[str] = field(default_factory=list, hash=False)
    first_wrong_pass: str | None = None
    request: Request | None = field(default=None, kw_only=True, repr=False, compare=False)
    has_intervals: bool = field(default=False, kw_only=True, repr=False, compare=False)
    cause: Cause | None = field(default=None, kw_only=True, repr=False, compare=False)

    def as_data(self) -> dict[str, Any]:
        """The result as `--json` prints it."""
        return {each.name: getattr(self, each.name) for each in fields(self) if each.repr}

    def __str__(self) -> str:
        lines = [f"{self.backend}: {self.status}", textwrap.indent(self.message, "  ")]
        if self.unreached and self.status == "match":
            lines += ["  This never ran:", *(f"    {each}" for each in self.unreached[:_UNREACHED_SHOWN])]
            if (more := len(self.unreached) - _UNREACHED_SHOWN) > 0:
                lines.append(f"    and {more:,} more, which --json lists")
        return "\n".join(lines)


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

    def _repr_html_(self) -> str:
        return preformatted(str(self))
