"""Our own executor, under its sanitizer."""

from typing import Any

from numpy.typing import NDArray

from conformance.backends.protocol import Job
from conformance.backends.replaying import replay_schedule
from refhalide.support.errors import UsageError


class ReplayBackend:
    compiles = True

    def __init__(self, option: str = "") -> None:
        if option:
            raise UsageError(f"The backend replay takes no option, and was given {option!r}.")

    def run(self, job: Job) -> list[NDArray[Any]]:
        for caveat in replay_schedule(job._request, sanitize=True).caveats:
            job.note(caveat)
        return [array.data.T for array in job._outputs]
