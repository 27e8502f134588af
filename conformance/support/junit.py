"""Results as JUnit XML, which CI systems display."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

from refhalide.support.files import write_text

Verdict = Literal["passed", "failure", "error", "skipped"]
# XML 1.0 cannot hold these even as references, and its parsers turn a carriage return into a line feed.
_UNWRITABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_COUNTS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


@dataclass(frozen=True)
class Entry:
    """One test. Viewers list it as `name` under `group`, and show the first line of `text` as its summary."""

    suite: str
    group: str
    name: str
    verdict: Verdict
    text: str = ""
    seconds: float = 0


def write_junit(path: Path, entries: Iterable[Entry]) -> None:
    everything = list(entries)
    # The schema that Jenkins uses allows `skipped` only on a suite.
    root = ElementTree.Element("testsuites", {key: n for key, n in _totals(everything).items() if key != "skipped"})
    for name in dict.fromkeys(entry.suite for entry in everything):
        own = [entry for entry in everything if entry.suite == name]
        suite = ElementTree.SubElement(root, "testsuite", {"name": _legible(name), **_totals(own)})
        suite.extend([_test_case(entry) for entry in own])
    ElementTree.indent(root)
    write_text(path, f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n')


def _totals(entries: Sequence[Entry]) -> dict[str, str]:
    verdicts = Counter[str](entry.verdict for entry in entries)
    counts = {key: str(verdicts[verdict]) for key, verdict in _COUNTS.items()}
    return {"tests": str(len(entries)), **counts, "time": f"{sum(entry.seconds for entry in entries):.3f}"}


def _test_case(entry: Entry) -> ElementTree.Element:
    text = _legible(entry.text)
    seconds = f"{entry.seconds:.3f}"
    case = ElementTree.Element("testcase", classname=_legible(entry.group), name=_legible(entry.name), time=seconds)
    if entry.verdict != "passed":
        ElementTree.SubElement(case, entry.verdict, message=text.partition("\n")[0]).text = text
    elif text:
        ElementTree.SubElement(case, "system-out").text = text
    return case


def _legible(text: str) -> str:
    return _UNWRITABLE.sub(lambda found: ascii(found[0])[1:-1], text)
