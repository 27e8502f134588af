"""A few lines of Markdown on what became of the goldens, for a pull request."""

import re
from collections.abc import Sequence
from pathlib import Path

from conformance.goldens.entries import Entry
from conformance.goldens.report import headline, worst_first
from refhalide.support.files import write_text

_FAILURES_LISTED = 20
_LONGEST_LINE = 300


def write_summary(path: Path, entries: Sequence[Entry]) -> None:
    failures = sorted((entry for entry in entries if entry.status != "match"), key=worst_first)
    lines = [f"### {headline(len(failures), len(entries))}", ""]
    for entry in failures[:_FAILURES_LISTED]:
        said = entry.message.partition("\n")[0][:_LONGEST_LINE]
        lines.append(f"- **{entry.status}** {_code(entry.name)}: {_code(said)}")
        if entry.accept:
            lines.append(f"  - To accept it: {_code(entry.accept)}")
    if len(failures) > _FAILURES_LISTED:
        lines.append(f"- and {len(failures) - _FAILURES_LISTED:,} more")
    write_text(path, "\n".join(lines).rstrip() + "\n")


def _code(text: str) -> str:
    """Inside a code span, nothing is markup, a link or a mention."""
    text = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if len(fence) > 1 else f"`{text}`"
