"""The report on golden images: one HTML file that needs nothing else."""

import base64
import hashlib
import html
import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from conformance.goldens.entries import Entry
from conformance.goldens.page.embedding import Embedded, embed, in_common, is_drawable
from conformance.goldens.page.listing import Listing
from refhalide.support.files import write_text

MAX_PICTURE_BYTES = 40_000_000
MAX_MESSAGE_CHARACTERS = 10_000

_ASSETS = Path(__file__).with_name("page")
_SCRIPTS = ("pixels.js", "drawing.js", "viewer.js")


def write_report(path: Path, entries: Sequence[Entry]) -> None:
    failures = sorted((entry for entry in entries if entry.status != "match"), key=worst_first)
    matches = [entry for entry in entries if entry.status == "match"]
    sections = []
    room = MAX_PICTURE_BYTES
    incomplete = 0
    for number, entry in enumerate(failures, 1):
        section, used, is_incomplete = _failure(number, entry, room)
        sections.append(section)
        room -= used
        incomplete += is_incomplete
    title = headline(len(failures), len(entries))
    body = [f'<header><h1 class="{"good" if matches and not failures else "bad"}">{title}</h1>']
    if failures:
        body.append(_summary(failures, len(matches)))
    if incomplete:
        body.append(
            f'<p class="note">Pictures are cropped or left out for {incomplete:,} of these goldens, since a report '
            f"holds at most {MAX_PICTURE_BYTES / 1e6:g} MB of them, and no one golden may fill it.</p>"
        )
    body += ["</header>", *sections, _matches(matches)]
    write_text(path, _page(title, "\n".join(body)))


def worst_first(entry: Entry) -> float:
    return -1 if math.isnan(entry.severity) else -entry.severity


def _text(words: str) -> str:
    """Markup stays text, and characters that hide or reorder their neighbours are spelled out."""
    return html.escape("".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in words))


def _message(entry: Entry) -> str:
    if not entry.message:
        return ""
    cut = len(entry.message) - MAX_MESSAGE_CHARACTERS
    rest = f"\n[{cut:,} more characters are left out.]" if cut > 0 else ""
    return f'<pre class="message">{_text(entry.message[:MAX_MESSAGE_CHARACTERS])}{rest}</pre>'


def headline(failed: int, total: int) -> str:
    if not total:
        return "No goldens were checked"
    if total == 1:
        return "The one golden does not match" if failed else "The one golden matches"
    if not failed:
        return f"All {total:,} goldens match"
    return f"{failed:,} of {total:,} goldens {'does' if failed == 1 else 'do'} not match"


def _label(entry: Entry) -> str:
    return f'<span class="status">{_text(entry.status)}</span> <span class="name">{_text(entry.name)}</span>'


def _summary(failures: Sequence[Entry], matched: int) -> str:
    counts = Counter(entry.status for entry in failures) + Counter(match=matched)
    tally = ", ".join(f"{count:,} {_text(status)}" for status, count in counts.items())
    links = "\n".join(f'<li><a href="#golden-{n}">{_label(entry)}</a></li>' for n, entry in enumerate(failures, 1))
    return (
        f"<p>{tally}. The worst come first.</p><nav><ol>{links}</ol></nav>"
        '<noscript><p class="note">The pictures need JavaScript.</p></noscript>'
    )


def _matches(matches: Sequence[Entry]) -> str:
    # A match may have something to say, such as that a tolerance was in force.
    items = "\n".join(f'<li><span class="name">{_text(entry.name)}</span>{_message(entry)}</li>' for entry in matches)
    return f'<section id="matches"><h2>Matches</h2><ul>{items}</ul></section>' if matches else ""


def _failure(number: int, entry: Entry, room: int) -> tuple[str, int, bool]:
    """Its HTML, how much of the room its pictures took, and whether they lacked room."""
    sides = {"expected": entry.expected, "actual": entry.actual}
    arrays = {side: array for side, array in sides.items() if array is not None and is_drawable(array)}
    shared = in_common(arrays)
    listing = Listing(*shared) if shared else None
    embedded = embed(arrays, listing.first_point if listing else (0, 0), room) if arrays else None
    parts = [f'<section class="failure" id="golden-{number}"><h2>{_label(entry)}</h2>', _message(entry)]
    if entry.accept:
        parts.append(f'<p class="accept">To accept this golden alone: <code>{_text(entry.accept)}</code></p>')
    if any(array is not None for array in sides.values()):
        kinds = " ".join(f"{side.capitalize()}: {_kind(array)}." for side, array in sides.items())
        if len(arrays) == 2 and not listing:
            kinds += " They differ in type or in rank, so there is no picture of the difference."
        elif listing and arrays["expected"].shape != arrays["actual"].shape:
            kinds += " The part that they share is compared, from the first pixel."
        parts.append(f'<p class="kinds">{kinds}</p>')
    shortfall = _shortfall(embedded) if arrays else ""
    if shortfall:
        parts.append(f'<p class="note">{shortfall}</p>')
    if embedded:
        parts.append(f'<div class="viewer"><script type="application/json">{embedded.text}</script></div>')
    if listing:
        parts.append(listing.html(embedded))
    return "\n".join([*parts, "</section>"]), len(embedded.text) if embedded else 0, bool(shortfall)


def _kind(array: NDArray[Any] | None) -> str:
    if array is None:
        return "none"
    size = "x".join(map(str, array.shape[::-1])) or "scalar"
    kind = f"{size} {_text(array.dtype.name)}"
    return kind if is_drawable(array) else f"{kind}, which cannot be drawn"


def _shortfall(embedded: Embedded | None) -> str:
    if not embedded:
        return "The pictures are left out, to keep the report within its size limit."
    if not embedded.is_cropped:
        return ""
    xs, ys = embedded.xs, embedded.ys
    return (
        f"The pictures are cropped to x={xs[0]}..{xs[-1]}, y={ys[0]}..{ys[-1]}, to keep the report within its size "
        "limit. Differences outside that window are not drawn."
    )


def _asset(name: str) -> str:
    return (_ASSETS / name).read_text(encoding="utf-8")


def _page(title: str, body: str) -> str:
    script = "\n".join(map(_asset, _SCRIPTS))
    # Should escaping ever fail, the browser still runs no script but this one, and fetches nothing.
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{_asset("report.css")}</style>
</head>
<body>
{body}
<template id="viewer">{_asset("viewer.html")}</template>
<script type="module">{script}</script>
</body>
</html>
"""
