"""The two ends of a chain: from a frame's samples to float32, and back."""

from typing import Any

import refhalide as hl
from refhalide.operators.layouts import Layout, Size
from refhalide.operators.terms import c, defined, single, total, x, y

# The tools learn a chain's formats from the names of its ends, which survive copying and serialising.
INGEST, EXGEST = "ingest_", "exgest_"


def frame_input(layout: Layout, size: Size | None, name: str) -> hl.ImageParam:
    """An ImageParam of (x, y, c), constrained to the sizes that the format allows."""
    src = hl.ImageParam(_sample_type(layout), 3, name)
    _constrain(src, layout, size)
    return src


def ingested(src: hl.ImageParam, layout: Layout) -> hl.Func:
    """The input as float32, with its edges repeated.

    It reads only what the format stores, so that any data, seeded or fuzzed, stands for a frame.
    """
    column, row = hl.clamp(x, 0, src.width() - 1), hl.clamp(y, 0, src.height() - 1)
    sample: Any = src[column, row, c]
    if layout.cell != (1, 1):
        sample = hl.select(c == 0, sample, src[_first(column, layout.cell[0]), _first(row, layout.cell[1]), c])
    if layout.bits not in (8, 16):
        sample = sample & (2**layout.bits - 1)
    return defined(INGEST + layout.name, hl.f32(sample))


def exgested(f: hl.Func, layout: Layout, size: Size | None) -> hl.Func:
    """The output: chroma averaged over each cell, and every value rounded and clamped to the format's range."""
    value: Any = f[x, y, c]
    if layout.cell != (1, 1):
        across, down = layout.cell
        cell = [f[_first(x, across) + i, _first(y, down) + j, c] for j in range(down) for i in range(across)]
        value = hl.select(c == 0, value, total(cell) / single(len(cell)))
    rounded = hl.clamp(value + single(0.5), single(0), single(2**layout.bits - 1))
    out = defined(EXGEST + layout.name, hl.cast(_sample_type(layout), rounded))
    _constrain(out.output_buffer(), layout, size)
    return out


def _constrain(frame: hl.OutputImageParam, layout: Layout, size: Size | None) -> None:
    for axis, step in enumerate(layout.cell):
        frame.dim(axis).set_min(0)
        if size or step > 1:
            frame.dim(axis).set_extent(size[axis] if size else _first(frame.dim(axis).extent(), step))
    frame.dim(2).set_bounds(0, 3)


def _first(position: Any, step: int) -> Any:
    return position if step == 1 else position / step * step


def _sample_type(layout: Layout) -> hl.Type:
    return hl.UInt(8 * layout.dtype.itemsize)
