"""The runs as a table by feature, as JSON, as JUnit entries and as an exit status."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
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
            name: {"total": _counts(own), "features": {key: _counts(each) for key, each in _by_feature(own).items()}}
            for name, own in _by_backend(runs).items()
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
        backend, text = run.result.backend, f"{_headline(run)}\n{run.result.message}"
        group = f"{backend}.{run.case.feature}"
        yield Entry(backend, group, run.case.path.stem, _IN_JUNIT[run.grade], text, run.seconds)


def as_text(runs: Sequence[Run]) -> str:
    return "\n\n".join("\n".join(_section(name, own)) for name, own in _by_backend(runs).items())


def _section(backend: str, runs: Sequence[Run]) -> Iterator[str]:
    if len({(run.grade, run.result.message) for run in runs}) == 1 and runs[0].grade is Grade.UNAVAILABLE:
        yield str(runs[0].result)
        return
    yield backend
    yield from _table(runs)
    for grade in (grade for grade in Grade if grade is not Grade.MATCH):
        chosen = [run for run in runs if run.grade is grade]
        yield from [""] * bool(chosen)
        for run in chosen:
            yield f"  {run.case.name}: {_headline(run)}"
            if grade in _FAILING:
                yield textwrap.indent(run.result.message.rstrip(), "    ")


def _table(runs: Sequence[Run]) -> list[str]:
    total = _counts(runs)
    columns = ["cases", *(grade.value for grade in Grade if grade in _ALWAYS_SHOWN or total[grade])]
    rows = [*((feature, _counts(own)) for feature, own in _by_feature(runs).items()), ("total", total)]
    cells = [[title, *(str(counts[each] or "-") for each in columns)] for title, counts in rows]
    return [f"  {line}" for line in aligned([["feature", *columns], *cells], "<" + ">" * len(columns))]


def _headline(run: Run) -> str:
    status, reason = run.result.status, f": {run.reason}" if run.reason else ""
    return {
        Grade.ILLEGAL: "illegal, and refused",
        Grade.KNOWN: f"known {'refusal' if status == 'refused' else status}{reason}",
        Grade.NOW_PASSES: f"matches here, though it is a known failure{reason}",
        Grade.FAILED: f"FAILED ({status})",
        Grade.BROKEN: "BROKEN case",
    }.get(run.grade, status)


def _counts(runs: Sequence[Run]) -> dict[str, int]:
    grades = Counter(run.grade for run in runs)
    return {"cases": len(runs), **{grade.value: grades[grade] for grade in Grade}}


def _by_backend(runs: Sequence[Run]) -> dict[str, list[Run]]:
    names = dict.fromkeys(run.result.backend for run in runs)
    return {name: [run for run in runs if run.result.backend == name] for name in names}


def _by_feature(runs: Sequence[Run]) -> dict[str, list[Run]]:
    features = dict.fromkeys(run.case.feature for run in runs)
    return {feature: [run for run in runs if run.case.feature == feature] for feature in features}
