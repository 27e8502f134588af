"""A trace with what a hardware model says of it."""

from dataclasses import replace

from refhalide.models.report import Analysis
from refhalide.view.traces.cache import with_cache
from refhalide.view.traces.events import TraceData


def annotated(trace: TraceData, analysis: Analysis) -> TraceData:
    """Adds the model's remark to each Func's first production. A finding of the model becomes the last event."""
    asides = dict(analysis.asides)
    events = with_cache(trace, analysis.cache) if analysis.cache else list(trace.events)
    for position, event in enumerate(events):
        if event.kind == "produce" and event.func in asides:
            events[position] = replace(event, sentence=f"{event.sentence} {asides.pop(event.func)}")
    last = events[-1]
    if analysis.findings and last.kind == "end":
        found = " ".join(each.message for each in analysis.findings)
        events[-1] = replace(last, kind="finding", sentence=f"The model finds fault with this run: {found}")
    elif last.kind == "end":
        events[-1] = replace(last, sentence=" ".join([last.sentence, *(each.message for each in analysis.warnings)]))
    return replace(trace, events=events)
