"""The tools' own kinds of error, and the exit status of each kind."""

from collections.abc import Iterable

from refhalide.execute import Finding
from refhalide.support.errors import HalideError, UnsupportedError


class BackendFault(HalideError):
    """A backend crashed, hung, or gave something that is no output."""


def status_of(error: HalideError) -> str:
    """The verdict on a run that ended in `error`."""
    if isinstance(error, Finding | BackendFault):
        return "fault"
    return "unavailable" if isinstance(error, UnsupportedError) else "refused"


# The gravest comes first: it decides the exit status when results differ.
EXIT_STATUS = {"mismatch": 1, "fault": 1, "refused": 2, "unavailable": 3, "match": 0}


def exit_status(statuses: Iterable[str]) -> int:
    present = set(statuses)
    return next((code for status, code in EXIT_STATUS.items() if status in present), 0)
