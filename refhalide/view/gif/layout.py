"""Where each grid goes in a picture, and how large its cells can be."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from refhalide.view.gif.lettering import shortened, width_of
from refhalide.view.traces import labels
from refhalide.view.traces.events import Grid, Point

HEADING_TEXT, COUNTS_TEXT, AXIS_TEXT = 17, 14, 12
COUNTS_TOP, AXIS_LINE = 21, 15
_HEADER, _GAP, _PATCH_GAP = 40, 16, 8


class Patch(NamedTuple):
    """Some columns of one plane of a grid. `left` and `top` are those of its first cell."""

    columns: range
    plane: Point
    left: int
    top: int


class Block(NamedTuple):
    """A grid with its heading. The patches are placed from the block's corner."""

    grid: Grid
    heading: str
    patches: Sequence[Patch]
    width: int
    height: int
    left: int = 0
    top: int = 0


class Arrangement(NamedTuple):
    """All of a trace's grids, placed."""

    blocks: Sequence[Block]
    height: int


def columns_and_rows(grid: Grid) -> tuple[int, int]:
    """The extents of one plane of a grid. A missing axis counts as 1."""
    columns, rows, *_ = (*grid.extents, 1, 1)
    return columns, rows


def flow(sizes: Sequence[tuple[int, int]], room: int, gap: int) -> Iterator[tuple[int, int]]:
    """The corners of boxes that are set like words in lines."""
    left = top = bottom = 0
    for width, height in sizes:
        if left and left + width > room:
            left, top = 0, bottom + gap
        yield left, top
        left += width + gap
        bottom = max(bottom, top + height)


def _block(grid: Grid, cell: int, room: int, most_counts: tuple[int, ...]) -> Block:
    columns, rows = columns_and_rows(grid)
    ends = [grid.mins[1], grid.mins[1] + rows - 1] if len(grid.extents) > 1 else []
    gutter = max((width_of(str(end), AXIS_TEXT) + 6 for end in ends), default=0)
    # Bands of equal width, so that wrapping leaves no stub.
    band = max(1, math.ceil(columns / max(1, math.ceil(columns / max(1, (room - gutter) // cell)))))
    planes = [plane[::-1] for plane in itertools.product(*map(range, grid.extents[:1:-1]))]
    parts = [(range(at, min(columns, at + band)), plane) for plane in planes for at in range(0, columns, band)]
    above = AXIS_LINE if grid.extents else 0
    if len(grid.extents) > 2:
        above += AXIS_LINE
    caption = width_of(labels.plane_caption(grid, planes[-1]), AXIS_TEXT) if planes else 0
    width, height = gutter + max(band * cell, caption), above + rows * cell
    corners = list(flow([(width, height)] * len(parts), room, _PATCH_GAP))
    patches = [Patch(*part, x + gutter, _HEADER + y + above) for part, (x, y) in zip(parts, corners, strict=True)]
    heading = shortened(labels.heading(grid), HEADING_TEXT, room)
    texts = width_of(heading, HEADING_TEXT), width_of(labels.grid_counts(grid, most_counts), COUNTS_TEXT)
    bottom = _HEADER + max((y + height for _, y in corners), default=0)
    return Block(grid, heading, patches, max(*texts, *(x + width for x, _ in corners)), bottom)


def arrange(grids: Sequence[Grid], cell: int, room: int, most_counts: dict[str, tuple[int, ...]]) -> Arrangement:
    """`most_counts` keeps room for the widest numbers. A fold's memory stays beside its Func, if both fit."""
    groups: list[list[Block]] = []
    for grid in grids:
        block = _block(grid, cell, room, most_counts.get(grid.memory_of or grid.name, (0, 0, 0)))
        if grid.role == "memory" and groups[-1][0].width + _GAP + block.width <= room:
            groups[-1].append(block._replace(left=groups[-1][0].width + _GAP))
        else:
            groups.append([block])
    sizes = [(group[-1].left + group[-1].width, max(block.height for block in group)) for group in groups]
    blocks = [
        block._replace(left=left + block.left, top=top)
        for group, (left, top) in zip(groups, flow(sizes, room, _GAP), strict=True)
        for block in group
    ]
    return Arrangement(blocks, max((block.top + block.height for block in blocks), default=0))
