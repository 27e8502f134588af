"""Our own executor, under its sanitizer."""

from typing import Any

from numpy.typing import NDArray

from conformance.backends.plain import algorithm_fits_inputs
from conformance.backends.protocol import Job
from conformance.support import progress
from refhalide.execute import Replay, replay
from refhalide.ir.program import Request
from refhalide.support.errors import InputBoundsError, ScheduleError, UsageError


class ReplayBackend:
    compiles = True

    def __init__(self, option: str = "") -> None:
        if option:
            raise UsageError(f"The backend replay takes no option, and was given {option!r}.")

    def run(self, job: Job) -> list[NDArray[Any]]:
        for caveat in replay_schedule(job._request, sanitize=True).caveats:
            job.note(caveat)
        return [array.data.T for array in job._outputs]


def replay_schedule(request: Request, *, sanitize: bool = False, only_counts: bool = False) -> Replay:
    """The replay as the tools run it, which tells a schedule's faults from the algorithm's."""
    try:
        with progress.waiting("replay") as follow:
            return replay(request, sanitize, only_counts, engine="count" if only_counts else "auto", follow=follow)
    except InputBoundsError as error:
        if not algorithm_fits_inputs(request):
            raise
        message = f"The algorithm stays inside its inputs, but this schedule does not. {error.message}"
        raise ScheduleError(message, error.source) from error
