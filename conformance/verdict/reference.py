"""The values that backends are held to: the oracle's, at every point."""

import math
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from conformance.support import progress
from conformance.support.layouts import copy_of
from conformance.support.settings import TIMEOUT_SECONDS, Settings
from oracle.arrays.errors import OutOfMemory, Unfinished
from oracle.arrays.outputs import Report
from oracle.coverage.watching import Watch
from oracle.intervals.leeway import Leeway
from oracle.intervals.outputs import Intervals, intervals_of
from oracle.queries import fill
from refhalide.ir.program import Element, Request


@dataclass(frozen=True)
class Reference:
    """`expected` has the oracle's outputs. Intervals are computed when first asked for."""

    expected: Request
    _request: Request
    _seconds: float
    _intervals: dict[Leeway, Mapping[Element, Intervals]] = field(default_factory=dict)

    def intervals(self, element: Element, leeway: Leeway) -> Intervals | None:
        """None if the leeway does not reach the element. Raises Unfinished if the oracle cannot tell."""
        if leeway not in self._intervals:
            with _limited("intervals", self._seconds) as report:
                self._intervals[leeway] = intervals_of(self._request, leeway, report)
        return self._intervals[leeway].get(element)


def reference_for(request: Request, settings: Settings, watch: Watch | None = None) -> Reference:
    """Raises UndefinedError if a point has no right value, and Unfinished if the oracle cannot tell."""
    # A short timeout is meant for a backend that may hang, so it does not shorten the oracle's.
    seconds = settings.oracle_seconds or (math.inf if settings.full else max(settings.timeout, TIMEOUT_SECONDS))
    expected = with_own_outputs(request)
    with _limited("oracle", seconds) as report:
        fill(expected, report, watch)
    return Reference(expected, request, seconds)


@contextmanager
def _limited(title: str, seconds: float) -> Iterator[Report]:
    deadline = time.monotonic() + seconds
    shares = [0.0]

    def report(share: float) -> None:
        shares[0] = share
        if time.monotonic() > deadline:
            raise Unfinished(
                f"The oracle cannot finish: it was {share:.0%} done after {seconds:g} s. Ask for a smaller output, "
                "raise --timeout, or lift the limit with --full."
            )

    with progress.waiting(title) as follow:
        follow(lambda: shares[0])
        try:
            yield report
        except MemoryError as error:
            raise OutOfMemory("The oracle cannot finish: the machine ran out of memory.") from error


def with_own_outputs(request: Request) -> Request:
    outputs = {func: tuple(map(copy_of, arrays)) for func, arrays in request.outputs.items()}
    return replace(request, outputs=outputs, result=None)
