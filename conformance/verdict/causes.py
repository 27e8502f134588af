"""Why a backend fails, from more runs of it and of others, within a limit of time."""

import time
from dataclasses import replace

from conformance.backends.protocol import Backend
from conformance.backends.registry import find_backend, halide_target, runs_the_source
from conformance.backends.replay import ReplayBackend
from conformance.diagnosis.opinions import second_opinions
from conformance.diagnosis.stages import first_wrong_stage
from conformance.scripts.origin import Origin
from conformance.support.settings import Growth, Settings
from conformance.verdict.blame import MOST_SECONDS, blame
from conformance.verdict.judging import judge, with_lines
from conformance.verdict.reference import Reference, reference_for
from conformance.verdict.report import Result
from refhalide.ir.program import Request
from refhalide.support.errors import HalideError, UnsupportedError


class Diagnosis:
    """A run is not started unless one as long as the longest so far, `seconds` at first, would end in time."""

    def __init__(self, backend: Backend, settings: Settings, seconds: float) -> None:
        self._backend = backend
        self._settings = replace(settings, keep=None, growth=Growth.ALWAYS)
        self._deadline = time.monotonic() + MOST_SECONDS
        self._longest = seconds

    def explained(self, failure: Result, reference: Reference, origin: Origin | None) -> Result:
        request = failure.request
        assert request
        if halide_target(self._backend, self._settings.fast_math) and self._replay_fails(request, reference):
            return with_lines(failure, ["The replay fails on this schedule too, so no pass of Halide is blamed."])
        found = blame(failure, self._backend, request, reference, self._settings, origin)
        lines = self._lines(request, origin) if failure.status == "mismatch" else []
        return replace(with_lines(failure, [*lines, *found.lines]), first_wrong_pass=found.name)

    def _replay_fails(self, request: Request, reference: Reference) -> bool:
        return judge("", ReplayBackend(), request, reference, Settings()).status in ("mismatch", "fault")

    def _lines(self, request: Request, origin: Origin | None) -> list[str]:
        lines = []
        try:
            if origin and runs_the_source(self._backend) and self._status(self._backend, request) == "match":
                return [
                    f"Given the calls as refhalide read them, Halide matches. So the two read {origin.path.name} "
                    "differently, or it makes different data each time that it runs."
                ]
            if getattr(self._backend, "second_opinions", ()):
                lines += second_opinions(request, self._statuses_elsewhere)
            lines += first_wrong_stage(request, lambda part: self._status(self._backend, part))
        except TimeoutError:
            lines.append(f"The search for its cause was given up, as it would take over {MOST_SECONDS:g} s.")
        return lines

    def _statuses_elsewhere(self, request: Request) -> dict[str, str]:
        statuses = {}
        for name in getattr(self._backend, "second_opinions", ()):
            try:
                statuses[name] = self._status(find_backend(name), request)
            except UnsupportedError:
                statuses[name] = "unavailable"
        return statuses

    def _status(self, backend: Backend, request: Request) -> str:
        start = time.monotonic()
        left = self._deadline - start
        if left <= self._longest:
            raise TimeoutError
        settings = replace(self._settings, timeout=min(self._settings.timeout, left), oracle_seconds=left)
        try:
            status = judge("", backend, request, reference_for(request, settings), settings).status
        except HalideError:
            if time.monotonic() < self._deadline:
                raise
        if time.monotonic() >= self._deadline:
            raise TimeoutError
        self._longest = max(self._longest, time.monotonic() - start)
        return status
