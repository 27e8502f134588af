"""The runs as a table by feature, as JSON, as JUnit entries and as an exit status."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import Any

from conformance import errors
from conformance.suite.runs import Grade, Run
from conformance.support.junit import Entry, Verdict
from refhalide.support.wording import aligned

# The gravest comes first.
_FAILING = {Grade.FAILED: "mismatch", Grade.BROKEN: "refused", Grade.UNAVAILABLE: "unavailable"}
_ALWAYS_SHOWN = (Grade.MATCH, Grade.KNOWN, Grade.FAILED)
_IN_JUNIT: dict[Grade, Verdict] = {
    Grade.MATCH: "passed",
    Grade.NOW_PASSES: "passed",
    Grade.ILLEGAL: "skipped",
    Grade.KNOWN: "skipped",
    Grade.FAILED: "failure",
    Grade.BROKEN: "error",
    Grade.UNAVAILABLE: "error",
}


def exit_status(runs: Sequence[Run]) -> int:
    return errors.exit_status(_FAILING[run.grade] for run in runs if run.grade in _FAILING)


def as_data(runs: Sequence[Run]) -> dict[str, Any]:
    return {
        "passed": exit_status(runs) == 0,
        "backends": {
            name: {"total": _counts(own), "features": _feature_counts(own)}
            for name, own in _grouped(runs, "result.backend").items()
        },
        "results": [
            {
                "case": run.case.name,
                "feature": run.case.feature,
                "file": str(run.case.path),
                "grade": run.grade.value,
                "reason": run.reason,
                **run.result.as_data(),
            }
            for run in runs
        ],
    }


def as_entries(runs: Sequence[Run]) -> Iterator[Entry]:
    for run in runs:
        text = f"{_headline(run)}\n{run.result.message}"
        group = f"{run.result.backend}.{run.case.feature}"
        yield Entry(run.result.backend, group, run.case.path.stem, _IN_JUNIT[run.grade], text, run.seconds)


def as_text(runs: Sequence[Run]) -> str:
    return "\n\n".join("\n".join(_section(name, own)) for name, own in _grouped(runs, "result.backend").items())


def _section(backend: str, runs: Sequence[Run]) -> Iterator[str]:
    if len({(run.grade, run.result.message) for run in runs}) == 1 and runs[0].grade is Grade.UNAVAILABLE:
        yield str(runs[0].result)
        return
    yield backend
    yield from _table(runs)
    for grade in (grade for grade in Grade if grade is not Grade.MATCH):
        chosen = [run for run in runs if run.grade is grade]
        if chosen:
            yield ""
        for run in chosen:
            yield f"  {run.case.name}: {_headline(run)}"
            if grade in _FAILING:
                yield textwrap.indent(run.result.message.rstrip(), "    ")


def _table(runs: Sequence[Run]) -> list[str]:
    total = _counts(runs)
    columns = ["cases", *(grade.value for grade in Grade if grade in _ALWAYS_SHOWN or total[grade])]
    rows = [*_feature_counts(runs).items(), ("total", total)]
    cells = [[title, *(str(counts[each] or "-") for each in columns)] for title, counts in rows]
    return [f"  {line}" for line in aligned([["feature", *columns], *cells], "<" + ">" * len(columns))]


def _headline(run: Run) -> str:
    reason = f": {run.reason}" if run.reason else ""
    return {
        Grade.ILLEGAL: "illegal, and refused",
        Grade.KNOWN: f"known {'refusal' if run.result.status == 'refused' else run.result.status}{reason}",
        Grade.NOW_PASSES: f"matches here, though it is a known failure{reason}",
        Grade.FAILED: f"FAILED ({run.result.status})",
        Grade.BROKEN: "BROKEN case",
    }.get(run.grade, run.result.status)


def _counts(runs: Sequence[Run]) -> dict[str, int]:
    grades = Counter(run.grade for run in runs)
    return {"cases": len(runs), **{grade.value: grades[grade] for grade in Grade}}


def _feature_counts(runs: Sequence[Run]) -> dict[str, dict[str, int]]:
    return {feature: _counts(own) for feature, own in _grouped(runs, "case.feature").items()}


def _grouped(runs: Sequence[Run], attribute: str) -> dict[str, list[Run]]:
    key = attrgetter(attribute)
    return {name: [run for run in runs if key(run) == name] for name in dict.fromkeys(map(key, runs))}
