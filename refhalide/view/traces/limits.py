"""How large a trace may be."""

import math

import numpy as np

from refhalide.execute import buffers
from refhalide.execute.batch.survey import Survey
from refhalide.execute.evaluation import Binding
from refhalide.ir.program import Request
from refhalide.lower.lowering import lower
from refhalide.support.errors import HalideError
from refhalide.support.limits import deep_recursion

MOST_STORES, MOST_LOADS, MOST_CELLS = 100_000, 1_000_000, 1_000_000
# The survey's count is an upper bound, so it refuses only what is far past the limit. The journal counts exactly.
_SURVEY_SLACK = 20


def check_size(request: Request) -> None:
    """Raises HalideError, before anything runs, if the trace would be empty or far too large."""
    points = sum(arrays[0].data.size for arrays in request.outputs.values())
    if not points:
        raise HalideError("The output has no points, so there is nothing to step through.")
    nest = lower(request.program)
    with deep_recursion(), np.errstate(all="ignore"):
        stores = Survey(nest.body, Binding(buffers.all_buffers(request, request.outputs), request.params)).whole.points
    if points > MOST_STORES or stores > _SURVEY_SLACK * MOST_STORES:
        raise too_large(request, max(points, stores) / MOST_STORES)


def too_large(request: Request, excess: float) -> HalideError:
    """`excess` is roughly how many times too large it is."""
    size = next(iter(request.outputs.values()))[0].data.shape
    scale = math.pow(2 * max(excess, 2), -1 / max(1, min(2, len(size))))
    smaller = [min(64, max(1, int(extent * scale))) if axis < 2 else extent for axis, extent in enumerate(size)]
    limits = f"{MOST_STORES:,} stores, {MOST_LOADS:,} loads and {MOST_CELLS:,} cells"
    advice = "a pipeline with less to do" if smaller == list(size) else f"--size {'x'.join(map(str, smaller))}"
    return HalideError(f"This trace is past the limit of {limits}. Try {advice}.")
