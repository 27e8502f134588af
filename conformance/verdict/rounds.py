"""One backend's verdict on all the data sets of a check."""

import contextlib
import io
import time
from collections.abc import Iterable
from dataclasses import replace

from conformance.backends.protocol import Backend, Build, compiles, takes_any_shape
from conformance.errors import FailureKind
from conformance.scripts.origin import Origin
from conformance.support.settings import Settings
from conformance.verdict.data_sets import Coverage, DataSet
from conformance.verdict.judging import judge, judge_widening, with_lines
from conformance.verdict.reference import Reference
from conformance.verdict.report import Result
from refhalide.ir.program import Request
from refhalide.support.wording import counted

# A slow backend gets no more sets once they have taken this long, and as long again as its first run did.
_PATIENCE_SECONDS = 30.0
_PATIENCE_FOR_A_SWEEP = 10


class Rounds:
    """`seconds` is how long the first run took, and `reference` is that of the last."""

    def __init__(self, name: str, backend: Backend, settings: Settings, origin: Origin | None) -> None:
        self.seconds = 0.0
        self.reference: Reference
        self._name = name
        self._backend = backend
        self._settings = settings
        self._origin = origin
        self._build = Build()
        self._coverage = Coverage()

    def verdict(self, first: DataSet, further: Iterable[DataSet]) -> Result:
        """It ends at the first set on which the backend fails."""
        with self._build:
            start = time.monotonic()
            result = self._judge(first, self._settings)
            self.seconds = time.monotonic() - start
            if result.status == "match":
                # What the pipeline prints or traces is wanted once.
                with contextlib.redirect_stdout(io.StringIO()):
                    result = self._on_further(result, further)
        return replace(result, unreached=[*result.unreached, *self._coverage.unreached(first.request)])

    def _on_further(self, first: Result, further: Iterable[DataSet]) -> Result:
        settings = replace(self._settings, is_further_data=True)
        agreed, declined, spent = 0, list[str](), 0.0
        lines = []
        for data in further:
            if data.has_another_shape and not takes_any_shape(self._backend):
                continue
            start = time.monotonic()
            if spent > (_PATIENCE_SECONDS + self.seconds) * (_PATIENCE_FOR_A_SWEEP if data.is_variation else 1):
                lines.append(f"It was given no more data sets after {spent:.0f} s.")
                break
            result = self._judge(data, settings)
            spent += time.monotonic() - start
            if _is_failure(result, data):
                heading = f"It agrees with the oracle on the first data, and fails on {data.title}."
                return replace(result, message=f"{heading}\n{result.message}")
            if result.status == "match":
                agreed += 1
            else:
                declined.append(f"On {data.title}: {_reason(result)}")
        if declined:
            lines.insert(0, f"It gave no verdict on {counted(len(declined), 'further data set')}. {declined[0]}")
        if agreed:
            lines.insert(0, f"It also agrees on {counted(agreed, 'further data set')}.")
        return with_lines(first, lines)

    def _judge(self, data: DataSet, settings: Settings) -> Result:
        self.reference = data.reference

        def judge_one(request: Request) -> Result:
            return judge(self._name, self._backend, request, data.reference, settings, self._origin, self._build)

        result = judge_widening(judge_one, data.request)
        if result.status == "match" or _is_failure(result, data):
            self._coverage.add_branches(data)
            if compiles(self._backend):
                self._coverage.add_paths(data)
        return result


def _is_failure(result: Result, data: DataSet) -> bool:
    """Code whose own check refuses a size that the user never asked for has done nothing wrong."""
    if data.is_variation and result.cause and result.cause.kind is FailureKind.STOPPED_OVERRUN:
        return False
    return result.status in ("mismatch", "fault")


def _reason(result: Result) -> str:
    return "most of its points are undecided." if result.undecided_points else result.message.splitlines()[0]
