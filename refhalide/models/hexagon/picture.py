"""A timeline as SVG."""

from collections.abc import Iterator, Sequence

from refhalide.models.hexagon.timeline import HOST, Span

# From Okabe and Ito's palette, which the colour-blind can tell apart.
_LEGEND = {
    "compute": ("#0072b2", "computing"),
    "memory": ("#e69f00", "waiting for memory"),
    "transfer": ("#009e73", "DMA transfer"),
    "copy": ("#cc79a7", "copy to or from the DSP"),
    "call": ("#777777", "remote call"),
}
_WIDTH, _LEFT, _RIGHT, _ROW = 1000, 80, 30, 22
_CLOSE_UP_SPANS = 16


def svg_of(spans: Sequence[Span], end: float) -> str:
    """The whole run, and then a close-up if that is too fine to see. No text in it is the user's."""
    lanes = sorted({span.lane for span in spans}, key=lambda lane: (lane != HOST, int(lane[4:] or 0), lane))
    views = [("The whole run", 0.0, end)]
    first = sorted((span for span in spans if span.lane == "HVX 0"), key=lambda span: span.start)
    start = min((span.start for span in spans if span.lane != HOST), default=0)
    if first and (len(first) > 2 * _CLOSE_UP_SPANS or start > end / 2):
        views.append(("Its start on the DSP", start, first[:_CLOSE_UP_SPANS][-1].end))
    height = len(lanes) * _ROW + 62
    parts = [_text(10, 22, "An estimate from the model's figures, and not a measurement", 'font-weight="bold"')]
    for number, (title, start, stop) in enumerate(views):
        parts += _view(spans, lanes, title, start, max(stop, start + 1e-9), 50 + number * height)
    x, y = _LEFT, 52 + len(views) * height
    for activity, (colour, label) in _LEGEND.items():
        if any(span.activity == activity for span in spans):
            parts += [_box(x, y - 12, 14, 14, colour), _text(x + 20, y, label)]
            x += 44 + 8 * len(label)
    size = f'width="{_WIDTH}" height="{y + 16}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([head, f'<rect {size} fill="#fff"/>', *parts, "</svg>\n"])


def _view(
    spans: Sequence[Span], lanes: Sequence[str], title: str, start: float, stop: float, top: int
) -> Iterator[str]:
    width = _WIDTH - _LEFT - _RIGHT
    scale = width / (stop - start)
    rows = {lane: top + 8 + row * _ROW for row, lane in enumerate(lanes)}
    yield _text(10, top, title)
    for lane, y in rows.items():
        yield _text(10, y + 14, lane)
        yield _box(_LEFT, y, width, _ROW - 4, "#f0f0f0")
    # Spans finer than a pixel would only add bytes.
    drawn = set()
    for span in spans:
        left, right = (max(span.start, start) - start) * scale, (min(span.end, stop) - start) * scale
        if right > left and (key := (span.lane, span.activity, int(left))) not in drawn:
            drawn.add(key)
            gap = 1 if right - left > 4 else 0
            yield _box(_LEFT + left, rows[span.lane], right - left - gap, _ROW - 4, _LEGEND[span.activity][0])
    for tick in range(5):
        label = f"{start + (stop - start) * tick / 4:,.1f} µs"
        yield _text(_LEFT + width * tick / 4, top + 22 + len(lanes) * _ROW, label, f'text-anchor="{_ANCHORS[tick]}"')


_ANCHORS = ("start", "middle", "middle", "middle", "end")


def _box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y}" width="{max(width, 0.3):.1f}" height="{height}" fill="{colour}"/>'


def _text(x: float, y: float, text: str, more: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y}" {more}>{text}</text>'
