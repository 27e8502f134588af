"""One program on both implementations: which checks pass, and the first difference of each that fails."""

import contextlib
import io
import signal
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from .program import Program, render
from .reference import DEFAULT_CACHE, Record, halide_record
from .subject import Subject
from .traces import Store, parse, unmask, volume

# The classes of difference, gravest first.
CLASSES = {
    "exception": "refhalide raised an unexpected exception or timed out",
    "values": "replay values differ from the oracle's",
    "sanitizer": "the sanitizer reported a finding",
    "refused": "Halide accepted, refhalide refused",
    "accepted": "Halide refused, refhalide accepted",
    "stores": "store sequences differ",
    "boxes": "largest realization boxes differ",
    "allocations": "largest allocations differ",
    "halide-wrong": "Halide's values differ from the oracle's",
    "halide-crashed": "Halide crashed or hit an internal error",
}
_CPU_SECONDS = 60


@dataclass
class Outcome:
    """A check that could not run is neither passed nor among the differences."""

    status: str  # Halide's, as in Record.
    stores_outside: bool
    length: int  # Of the script, to list the smallest programs first.
    passed: set[str] = field(default_factory=set)
    differences: dict[str, str] = field(default_factory=dict)
    unmasked: bool = False  # Halide's trace had masked vector stores, which fix the order only in part.
    unknown_allocations: int = 0

    def note(self, check: str, difference: str | None) -> None:
        if difference is None:
            self.passed.add(check)
        else:
            self.differences.setdefault(check, difference)


def compare(program: Program, cache: Path = DEFAULT_CACHE, *, halide_only: bool = False) -> Outcome:
    script = render(program)
    record = halide_record(script, cache)
    outcome = Outcome(record.status, program.stores_outside, len(script))
    outcome.unknown_allocations = sum(extents is None for extents in record.allocations.values())
    if record.status == "crashed":
        outcome.note("halide-crashed", record.message)
    if halide_only or record.status not in ("accepted", "refused"):
        return outcome
    subject = Subject(script)

    def attempt(step: Callable[[], Any]) -> Any:
        try:
            with _time_limit(), contextlib.redirect_stdout(io.StringIO()):
                return step()
        except subject.refusal as error:
            if record.status == "accepted":
                outcome.note("refused", str(error))
        except Exception as error:
            outcome.note("exception", "".join(traceback.format_exception(error, limit=-3)).strip())
        return None

    replay = attempt(subject.replay)
    if record.status == "refused":
        if replay is not None:
            outcome.note("accepted", record.message)
        return outcome
    if (truth := attempt(subject.truth)) is not None:
        outcome.note("halide-wrong", _values(truth, record.values))
    if replay is not None:
        if truth is not None:
            outcome.note("values", _values(truth, replay[0]))
        attempt(lambda: _traces(outcome, record, replay[1], masked=program.masked))
        attempt(lambda: outcome.note("sanitizer", subject.finding()))
        attempt(lambda: outcome.note("allocations", _allocations(record, subject.allocations())))
    return outcome


@contextlib.contextmanager
def _time_limit() -> Iterator[None]:
    def expire(*_: object) -> None:
        raise TimeoutError(f"more than {_CPU_SECONDS} s of CPU time")

    previous = signal.signal(signal.SIGPROF, expire)
    signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)


def _values(truth: list[Any], values: list[Any]) -> str | None:
    expected, actual = np.array(truth).T, np.array(values).T
    if expected.shape != actual.shape:
        return f"extents {actual.shape}, oracle {expected.shape}"
    wrong = np.argwhere(expected != actual).tolist()
    if not wrong:
        return None
    at = tuple(wrong[0])
    return f"{len(wrong)} of {expected.size} wrong, first at {at}: {actual[at]}, oracle {expected[at]}"


def _traces(outcome: Outcome, record: Record, text: str, *, masked: set[str]) -> None:
    trace = parse(text)
    ours, theirs = trace.stores(), record.trace.stores()
    if masked:
        logged, theirs = theirs, unmask(record.trace, masked, ours)
        outcome.unmasked = theirs != logged
    outcome.note("stores", _stores(theirs, ours))
    their_boxes, our_boxes = record.trace.largest_boxes(), trace.largest_boxes()
    lines = [
        f"{func} (min, extent, ...): halide {their_boxes.get(func)}, refhalide {our_boxes.get(func)}"
        for func in sorted(their_boxes | our_boxes)
        if their_boxes.get(func) != our_boxes.get(func)
    ]
    outcome.note("boxes", "\n".join(lines) or None)


def _stores(theirs: list[Store], ours: list[Store]) -> str | None:
    if theirs == ours:
        return None
    shorter = min(len(theirs), len(ours))
    at = next((i for i in range(shorter) if theirs[i] != ours[i]), shorter)
    return (
        f"first at store {at}; halide has {len(theirs)}, refhalide {len(ours)}\n"
        f"both       {_runs(ours[max(at - 10, 0) : at]) or '(start)'}\n"
        f"halide     {_runs(theirs[at : at + 16]) or '(end)'}\n"
        f"refhalide  {_runs(ours[at : at + 16]) or '(end)'}"
    )


def _runs(stores: list[Store]) -> str:
    """Such as `f[0,0 1,0] g[0,0]`."""
    return " ".join(
        f"{func}[{' '.join(','.join(map(str, point)) for _, point in run)}]"
        for func, run in groupby(stores, key=lambda store: store[0])
    )


def _allocations(record: Record, ours: dict[str, tuple[int, ...]]) -> str | None:
    lines = [
        f"{func}: halide {extents}, refhalide {ours.get(func)}"
        for func, extents in record.allocations.items()
        if extents is not None and volume(extents) != volume(ours.get(func, (0,)))
    ]
    return "\n".join(lines) or None
