"""`trace`, and the Trace that it returns: recorded data that can also show itself as a page."""

from typing import Any

from refhalide.ir.program import Realizable
from refhalide.view.html.page import inline_page
from refhalide.view.traces.events import TraceData
from refhalide.view.traces.recording import trace_request


class Trace(TraceData):
    """The events of a replay, with a `title` and the lines of its `nest`. Jupyter shows it as a stepper."""

    def _repr_html_(self) -> str:
        return inline_page([self])


def trace(f: Realizable, sizes: Any = ()) -> Trace:
    """Replays `f.realize(sizes)` one event at a time, under the sanitizer. A finding is the last event."""
    if not hasattr(f, "_request"):
        raise TypeError(f"Expected a Func or a Pipeline built with `import refhalide as hl`, and got {type(f)}.")
    request = f._request(sizes)
    return Trace(**vars(trace_request(request, request.program.outputs[0].label)))
