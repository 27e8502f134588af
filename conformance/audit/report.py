"""The verdicts of an audit, with repeats folded together: as text, as JSON and as JUnit."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from conformance.audit.judging import Verdict
from conformance.audit.watching import Limits, Watched
from conformance.errors import EXIT_STATUS
from conformance.support import junit
from refhalide.support.wording import counted

_MATCHES_LISTED = 20
_TESTS_NAMED = 3


@dataclass(frozen=True)
class Realization:
    """Calls of one pipeline, from one line, that have the same verdict. The first speaks for them all."""

    calls: Sequence[Verdict]

    @property
    def first(self) -> Verdict:
        return self.calls[0]

    @property
    def tests(self) -> list[str]:
        return list(dict.fromkeys(each.place.test for each in self.calls if each.place.test))

    @property
    def title(self) -> str:
        name = f"{self.first.name} " if self.first.name else ""
        repeats = f" ({counted(len(self.calls), 'call')})" if len(self.calls) > 1 else ""
        return f"{name}in {self.first.place}{repeats}"

    @property
    def text(self) -> str:
        lines = [self.first.message]
        if others := self.tests[1:]:
            more = f" and {len(others) - _TESTS_NAMED:,} more" if len(others) > _TESTS_NAMED else ""
            lines.append(f"The same in {', '.join(others[:_TESTS_NAMED])}{more}.")
        return "\n".join(lines)


def folded(verdicts: Sequence[Verdict]) -> list[Realization]:
    groups: dict[object, list[Verdict]] = {}
    for each in verdicts:
        # Halide numbers the Funcs that have no name.
        name = re.sub(r"^f\d+$", "", each.name)
        reason = "" if each.is_checked else re.sub(r"\d+", "", each.message.partition("\n")[0])
        key = name, each.place._replace(test=""), each.status, each.first_wrong_pass, reason
        groups.setdefault(key, []).append(each)
    return [Realization(calls) for calls in groups.values()]


@dataclass(frozen=True)
class Audit:
    """`kept` has the file that each recording was saved as."""

    watched: Watched
    limits: Limits
    realizations: Sequence[Realization]
    kept: Mapping[Path, Path]

    @property
    def _calls(self) -> list[Verdict]:
        return [call for each in self.realizations for call in each.calls]

    @property
    def exit_status(self) -> int:
        statuses = {each.status for each in self._calls if each.is_checked}
        for status in ("mismatch", "fault", "refused"):
            if status in statuses:
                return EXIT_STATUS[status]
        return self.watched.status or (0 if statuses else EXIT_STATUS["unavailable"])

    @property
    def notes(self) -> list[str]:
        limits, skipped = self.limits, self.watched.skipped
        reasons = {
            "repeats": f"they repeat a pipeline at one size more than {limits.calls} times. See --most-calls",
            "too_large": f"each has over {limits.megabytes} MiB of buffers. See --most-megabytes",
            "past_the_limit": f"there were already {limits.recordings:,} recordings, or "
            f"{limits.megabytes_in_all:,} MiB of them. See --most-recordings",
        }
        notes = [f"Calls that were not recorded, since {reasons[key]}: {n:,}." for key, n in skipped.items() if n]
        if not self._calls and not notes:
            notes.append(
                "The command realized no pipeline that could be seen. Code compiled ahead of time is not, "
                "nor a program that links libHalide statically."
            )
        ending = [f"The command itself ended with exit status {self.watched.status}."] if self.watched.status else []
        return [*ending, *self.watched.unseen, *notes]

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        matches = [each for each in self.realizations if each.first.status == "match"]
        for each in matches[:_MATCHES_LISTED]:
            yield f"match: {each.title}"
            yield from (f"  {line}" for line in each.first.message.splitlines() if "was not replayed" in line)
        if len(matches) > _MATCHES_LISTED:
            yield f"match: {len(matches) - _MATCHES_LISTED:,} more, which --json lists"
        others = [each for each in self.realizations if each.first.status != "match"]
        for each in sorted(others, key=lambda each: each.first.is_checked):
            yield f"{_heading(each.first)}: {each.title}"
            yield textwrap.indent(each.text, "  ")
            if each.first.path in self.kept:
                yield f"  It is kept as {self.kept[each.first.path]}."
        counts = Counter(map(_heading, self._calls))
        listed = ", ".join(f"{count:,} {heading}" for heading, count in counts.most_common())
        yield f"{counted(len(self._calls), 'call')} recorded{': ' if listed else ''}{listed}."

    def as_data(self) -> dict[str, Any]:
        realizations = [
            {
                "status": each.first.status,
                "message": each.first.message,
                "where": str(each.first.place),
                "name": each.first.name,
                "tests": each.tests,
                "calls": len(each.calls),
                "checked": each.first.is_checked,
                "first_wrong_pass": each.first.first_wrong_pass,
                "recordings": [str(self.kept[call.path]) for call in each.calls if call.path in self.kept],
            }
            for each in self.realizations
        ]
        return {"realizations": realizations, "skipped": self.watched.skipped, "command_status": self.watched.status}

    def as_junit(self) -> Iterator[junit.Entry]:
        verdicts: dict[str, junit.Verdict] = {"match": "passed", "mismatch": "failure", "fault": "failure"}
        for each in self.realizations:
            first = each.first
            verdict = verdicts.get(first.status, "error" if _heading(first) == "undefined" else "skipped")
            seconds = sum(call.seconds for call in each.calls)
            yield junit.Entry(
                "audit", first.place.test or first.place.source.file, each.title, verdict, each.text, seconds
            )


def _heading(verdict: Verdict) -> str:
    if verdict.status == "refused":
        return "undefined" if verdict.is_checked else "failed in Halide"
    return "not checked" if verdict.status == "unavailable" else verdict.status
