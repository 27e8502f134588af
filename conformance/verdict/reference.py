"""The values that backends are held to: the oracle's, at every point."""

import math
import time
from dataclasses import dataclass, replace

from conformance.support import progress
from conformance.support.layouts import copy_of
from conformance.support.settings import TIMEOUT_SECONDS, Settings
from oracle.arrays.errors import OutOfMemory, Unfinished
from oracle.queries import fill
from refhalide.ir.program import Request


@dataclass(frozen=True)
class Reference:
    expected: Request


def reference_for(request: Request, settings: Settings) -> Reference:
    """Raises UndefinedError if a point has no right value, and Unfinished if the oracle cannot tell."""
    # A short timeout is meant for a backend that may hang, so it does not shorten the oracle's.
    seconds = math.inf if settings.full else max(settings.timeout, TIMEOUT_SECONDS)
    deadline = time.monotonic() + seconds
    expected = with_own_outputs(request)
    shares = [0.0]

    def report(share: float) -> None:
        shares[0] = share
        if time.monotonic() > deadline:
            raise Unfinished(
                f"The oracle cannot finish: it was {share:.0%} done after {seconds:g} s. Ask for a smaller output, "
                "raise --timeout, or lift the limit with --full."
            )

    with progress.waiting("oracle") as follow:
        follow(lambda: shares[0])
        try:
            fill(expected, report)
        except MemoryError as error:
            raise OutOfMemory("The oracle cannot finish: the machine ran out of memory.") from error
    return Reference(expected)


def with_own_outputs(request: Request) -> Request:
    outputs = {func: tuple(map(copy_of, arrays)) for func, arrays in request.outputs.items()}
    return replace(request, outputs=outputs, result=None)
