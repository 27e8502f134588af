"""What a model has to say."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from refhalide.support.wording import aligned


class Remark(NamedTuple):
    kind: str
    message: str
    times: int = 1


class Cache(NamedTuple):
    """`layouts` has the innermost dimension and the bytes of a point, by the name of each buffer."""

    lines: int
    line_bytes: int
    layouts: Mapping[str, tuple[int, int]]


@dataclass(frozen=True)
class Analysis:
    """A finding is a fault, and a warning is a cost. `asides` has a sentence for the stepper about each Func.

    `idle` says why there was nothing to examine, if so. The stepper follows the lines of its `cache`.
    """

    sections: Mapping[str, Sequence[str]]
    data: Mapping[str, Any]
    findings: Sequence[Remark] = ()
    warnings: Sequence[Remark] = ()
    asides: Mapping[str, str] = field(default_factory=dict)
    picture: str | None = None
    idle: str = ""
    cache: Cache | None = None

    def remarks(self) -> list[str]:
        kinds = (("finding", self.findings), ("warning", self.warnings))
        return [f"{kind}: {each.message}" for kind, remarks in kinds for each in remarks]

    def as_text(self) -> str:
        sections = {**self.sections, "Findings and warnings": self.remarks() or [self.idle or "None."]}
        return "\n\n".join("\n  ".join([title, *_wrapped(lines)]) for title, lines in sections.items() if lines)

    def as_data(self) -> dict[str, Any]:
        def listed(remarks: Sequence[Remark]) -> list[dict[str, Any]]:
            return [{"kind": each.kind, "message": each.message, "count": each.times} for each in remarks]

        return {**self.data, "findings": listed(self.findings), "warnings": listed(self.warnings)}


def _wrapped(lines: Sequence[str]) -> list[str]:
    return [part for line in lines for part in textwrap.wrap(line, 110, subsequent_indent="  ")]


def table(rows: Sequence[Sequence[Any]]) -> list[str]:
    """Numbers go to the right of their column."""
    texts = [[f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row] for row in rows]
    sides = "".join(">" if isinstance(cell, int) else "<" for cell in rows[-1])
    return aligned(texts, sides) if len(rows) > 1 else []
