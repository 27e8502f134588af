"""The tools' own kinds of error, and the exit status of each kind."""

import enum
from collections.abc import Iterable
from typing import NamedTuple

from refhalide.execute import Finding
from refhalide.support.errors import HalideError, UnsupportedError
from refhalide.support.source import SourceLine


class FailureKind(enum.StrEnum):
    """The ways in which a run can go wrong."""

    MISMATCH = "mismatch"
    # The sanitizer's findings.
    OUT_OF_BOUNDS = "out-of-bounds"
    POISON = "poison"
    FOLD = "fold"
    RACE = "race"
    PROMISE = "promise"
    USE_AFTER_FREE = "use after free"
    MISSING_BARRIER = "missing barrier"
    ALIGNMENT = "alignment"
    DEADLOCK = "deadlock"
    UNREACHABLE = "unreachable"
    # What a harness sees compiled code do.
    OVERRUN = "overrun"
    STOPPED_OVERRUN = "overrun stopped by a bounds check"
    WILD_ACCESS = "wild access"
    WRITE_TO_INPUT = "write to an input"
    BAD_FREE = "bad free"
    DIVISION_BY_ZERO = "division by zero"
    ABORT = "abort"
    # What becomes of a process or a function.
    CRASH = "crash"
    HANG = "hang"
    INTERNAL_ERROR = "internal error"
    COMPILE_ERROR = "compile error"
    EXCEPTION = "exception"
    BAD_RETURN = "bad return"
    # Not a backend's doing.
    WRONG_REFERENCE = "wrong reference"
    MODEL_FINDING = "model finding"


class Cause(NamedTuple):
    """Two runs went wrong in the same way if their causes are equal.

    `detail` tells apart failures of one kind. It is a signal, an exception's class or a line of Halide's source.
    """

    kind: FailureKind
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.kind} ({self.detail})" if self.detail else str(self.kind)


class BackendFault(HalideError):
    """A backend crashed, hung, or gave something that is no output."""

    def __init__(self, kind: FailureKind, message: str, source: SourceLine | None = None, detail: str = "") -> None:
        super().__init__(message, source)
        self.args = (kind, message, source, detail)
        self.cause = Cause(kind, detail)


def cause_of(error: HalideError) -> Cause | None:
    """None if the error is no fault, as a refusal is not."""
    if isinstance(error, Finding):
        return Cause(FailureKind(error.kind))
    return error.cause if isinstance(error, BackendFault) else None


def status_of(error: HalideError) -> str:
    """The verdict on a run that ended in `error`."""
    if cause_of(error):
        return "fault"
    return "unavailable" if isinstance(error, UnsupportedError) else "refused"


# The gravest comes first: it decides the exit status when results differ.
EXIT_STATUS = {"mismatch": 1, "fault": 1, "refused": 2, "unavailable": 3, "match": 0}


def exit_status(statuses: Iterable[str]) -> int:
    """The exit status of a command whose results have these statuses."""
    present = set(statuses)
    return next((code for status, code in EXIT_STATUS.items() if status in present), 0)
