"""The stepper as one HTML file, which needs no server and fetches nothing."""

import html
from collections.abc import Sequence
from importlib import resources
from string import Template
from typing import NamedTuple

from refhalide.view.html.packing import pack
from refhalide.view.traces.events import TraceData

# They share one scope, and each uses only those before it.
_SCRIPTS = ("elements", "cursor", "tiles", "layout", "picture", "inspector", "panel", "live", "stepper")
_INLINE_HEIGHT = 720


class Live(NamedTuple):
    """A page that is served asks whether its `version` is still the server's. It shows `error` above its traces."""

    version: str = ""
    error: str = ""


def page(traces: Sequence[TraceData], live: Live | None = None) -> str:
    """A whole document, with the traces side by side. `#step=3,40` after its address opens it at those events."""
    if not traces and not live:
        raise ValueError("A page needs at least one trace.")
    document = Template(_asset("stepper.html")).substitute(
        title=html.escape(" | ".join(trace.title for trace in traces)),
        style=_asset("stepper.css"),
        data=pack(traces),
        version=html.escape(live.version if live else ""),
        error=html.escape(live.error if live else ""),
        connect="'self'" if live else "'none'",
        script="\n".join(_asset(f"{name}.js") for name in _SCRIPTS),
    )
    return document.encode("ascii", "xmlcharrefreplace").decode()


def inline_page(traces: Sequence[TraceData]) -> str:
    """For a notebook. The frame keeps its keys and styles from the notebook's, and from other steppers'."""
    return (
        '<iframe title="Loop-nest stepper" sandbox="allow-scripts" '
        f'style="width: 100%; height: {_INLINE_HEIGHT}px; border: 1px solid #bbb" '
        f'srcdoc="{html.escape(page(traces))}"></iframe>'
    )


def _asset(name: str) -> str:
    """A script cannot hold character references, so these files keep to ASCII."""
    return (resources.files("refhalide.view.html") / "browser" / name).read_text("ascii")
