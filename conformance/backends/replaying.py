"""The replay as the tools run it, which tells a schedule's faults from the algorithm's."""

from conformance.backends.plain import algorithm_fits_inputs
from conformance.support import progress
from refhalide.execute import Replay, replay
from refhalide.ir.program import Request
from refhalide.support.errors import InputBoundsError, ScheduleError


def replay_schedule(request: Request, *, sanitize: bool = False, measure: bool = False) -> Replay:
    try:
        with progress.waiting("replay") as follow:
            return replay(request, sanitize=sanitize, measure=measure, follow=follow)
    except InputBoundsError as error:
        if not algorithm_fits_inputs(request):
            raise
        message = f"The algorithm stays inside its inputs, but this schedule does not. {error.message}"
        raise ScheduleError(message, error.source) from error
