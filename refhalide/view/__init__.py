"""Seeing what a schedule does. `trace(f, sizes)` gives the events of its replay, and shows as a stepper in Jupyter."""

from refhalide.view.traces.events import Event
from refhalide.view.tracing import Trace, trace

__all__ = ["Event", "Trace", "trace"]


def __dir__() -> list[str]:
    return __all__
