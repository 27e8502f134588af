"""How one cell looks in a picture. Each state has a shape as well as a colour."""

import itertools
from functools import lru_cache
from typing import NamedTuple

from PIL import Image, ImageDraw

from refhalide.view.gif.lettering import SHADES, Colour, width_of, write
from refhalide.view.traces.cursor import NO_TASK
from refhalide.view.traces.events import State

PAPER, INK, MUTED, RULE = (255, 255, 255), (0, 0, 0), (85, 85, 85), (170, 170, 170)
INPUT, READ, CURRENT_LINE, ALARM = (200, 200, 200), (250, 228, 60), (255, 240, 170), (180, 30, 0)
FILLS: dict[State, Colour] = {
    State.UNALLOCATED: PAPER,
    State.ALLOCATED: PAPER,
    State.COMPUTED: (70, 150, 220),
    State.RECOMPUTED: (240, 150, 20),
    State.OVERCOMPUTED: (225, 140, 190),
    State.MASKED: PAPER,
    State.EVICTED: (222, 228, 236),
}
# Light and dark alternate, so that neighbouring tasks differ to an eye that sees no hue.
TASK_FILLS = ((130, 200, 245), (0, 120, 90), (170, 215, 130), (90, 70, 170), (120, 220, 205), (135, 80, 50))
SMALLEST_WITH_TEXTURE, SMALLEST_WITH_SHAPES, SMALLEST_WITH_NUMBERS = 3, 8, 14
# Rows of three dots, for cells too small for a shape.
_TEXTURES = {
    State.UNALLOCATED: ("... .#. ...", RULE),
    State.ALLOCATED: ("### #.. #..", RULE),
    State.COMPUTED: ("... ... ...", INK),
    State.RECOMPUTED: (".#. .#. .#.", INK),
    State.OVERCOMPUTED: ("... ... ###", INK),
    State.MASKED: ("#.# .#. #.#", ALARM),
    State.EVICTED: ("..# .#. #..", MUTED),
}


class Look(NamedTuple):
    """All that decides how a cell is drawn."""

    state: State
    task: int = NO_TASK
    is_input: bool = False
    is_read: bool = False
    is_written: bool = False


def palette() -> list[Colour]:
    """Every colour of a cell, and the shades of black text."""
    greys = [(shade, shade, shade) for shade in SHADES]
    return list(dict.fromkeys([*greys, INPUT, READ, CURRENT_LINE, ALARM, *FILLS.values(), *TASK_FILLS]))


def _fill(look: Look) -> Colour:
    if look.is_read:
        return READ
    if look.is_input:
        return INPUT
    if look.task != NO_TASK and look.state is State.COMPUTED:
        return TASK_FILLS[look.task % len(TASK_FILLS)]
    return FILLS[look.state]


@lru_cache(maxsize=2048)
def tile(look: Look, size: int) -> Image.Image:
    """The last row and column are the gap to the next cell."""
    if size < SMALLEST_WITH_SHAPES:
        return _textured(look, size)
    image = Image.new("RGB", (size, size), PAPER)
    draw = ImageDraw.Draw(image)
    last = size - 2
    if look.state is not State.UNALLOCATED or look.is_read:
        is_empty = look.state in (State.ALLOCATED, State.MASKED)
        draw.rectangle((0, 0, last, last), _fill(look), INK if look.is_read else MUTED if is_empty else None)
    if look.is_read:
        draw.ellipse((size // 4, size // 4, last - size // 4, last - size // 4), INK)
    else:
        _draw_shape(draw, look.state, size)
        if look.task != NO_TASK:
            _draw_task(image, look, size)
    if look.is_written:
        draw.rectangle((0, 0, size - 1, size - 1), outline=INK, width=max(2, size // 6))
    return image


def _textured(look: Look, size: int) -> Image.Image:
    image = Image.new("RGB", (3, 3), INK if look.is_written else _fill(look))
    rows, ink = ("... .#. ...", INK) if look.is_read else _TEXTURES[look.state]
    if size < SMALLEST_WITH_TEXTURE and look.state in (State.ALLOCATED, State.MASKED):
        return Image.new("RGB", (size, size), ink)
    if size >= SMALLEST_WITH_TEXTURE and not look.is_written:
        dots = [(x, y) for y, row in enumerate(rows.split()) for x, dot in enumerate(row) if dot == "#"]
        ImageDraw.Draw(image).point(dots, ink)
    return image.resize((size, size), Image.Resampling.NEAREST)


def swatch(look: Look, cell: int, size: int) -> Image.Image:
    """For the legend of a picture whose cells have the side `cell`."""
    if cell >= SMALLEST_WITH_SHAPES:
        return tile(look, size)
    image = Image.new("RGB", (size, size))
    for left, top in itertools.product(range(0, size, cell), repeat=2):
        image.paste(tile(look, cell), (left, top))
    return image


def _draw_shape(draw: ImageDraw.ImageDraw, state: State, size: int) -> None:
    last = size - 2
    stroke = max(1, size // 8)
    near, middle, far = size // 4, last // 2, last - size // 4
    match state:
        case State.UNALLOCATED:
            draw.rectangle((middle, middle, middle + size // 16, middle + size // 16), RULE)
        case State.RECOMPUTED:
            half = size // 16
            draw.rectangle((near, middle - half, far, middle + half), INK)
            draw.rectangle((middle - half, near, middle + half, far), INK)
        case State.OVERCOMPUTED:
            draw.polygon([(near, far), (middle, near), (far, far)], INK)
        case State.MASKED:
            draw.line((1, 1, last - 1, last - 1), ALARM, stroke)
            draw.line((1, last - 1, last - 1, 1), ALARM, stroke)
        case State.EVICTED:
            draw.line((1, last - 1, last - 1, 1), MUTED, stroke)


def _draw_task(image: Image.Image, look: Look, size: int) -> None:
    draw = ImageDraw.Draw(image)
    last = size - 2
    number = str(look.task % 100)
    ink = PAPER if look.task % 2 else INK
    if look.state is not State.COMPUTED:
        draw.rectangle((0, last - size // 6, last, last), TASK_FILLS[look.task % len(TASK_FILLS)])
    elif size >= SMALLEST_WITH_NUMBERS:
        height = size * 2 // 3
        write(image, (size - width_of(number, height)) // 2, (size - height * 5 // 4) // 2, number, height, ink)
    elif look.task % 2:
        draw.line((2, last // 2, last - 2, last // 2), ink)
