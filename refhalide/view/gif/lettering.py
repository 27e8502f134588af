"""Text in pictures, in Pillow's own font so that no system font is needed."""

from functools import cache, lru_cache

from PIL import Image, ImageDraw, ImageFont

from refhalide.view.traces.labels import printable

Colour = tuple[int, int, int]
# Smooth edges are most of a GIF's size, and two shades between paper and ink look as good as 254.
SHADES = (0, 85, 170, 255)
_NEAREST_SHADE = [SHADES[(level + 42) // 85] for level in range(256)]


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


@lru_cache(maxsize=4096)
def _word(word: str, size: int) -> tuple[Image.Image, int]:
    """Its mask and its advance. Frames repeat their words, and setting type is the slow part of drawing."""
    # The font has little beyond ASCII, and two names must not both show as a row of boxes.
    word = printable(word).encode("ascii", "backslashreplace").decode()
    advance = round(_font(size).getlength(word))
    mask = Image.new("L", (advance + 2, size * 3 // 2))
    ImageDraw.Draw(mask).text((0, 0), word, 255, _font(size))
    return mask.point(_NEAREST_SHADE), advance


def _space(size: int) -> int:
    return (size + 1) // 3


def width_of(text: str, size: int) -> int:
    """The width of the text, in pixels."""
    return sum(_word(word, size)[1] + _space(size) for word in text.split(" ")) - _space(size)


def write(image: Image.Image, left: int, top: int, text: str, size: int, colour: Colour) -> None:
    """Draws one line of text from its top left corner."""
    for word in text.split(" "):
        mask, advance = _word(word, size)
        image.paste(colour, (left, top), mask)
        left += advance + _space(size)


def shortened(text: str, size: int, room: int) -> str:
    """The text, cut short with "..." if it is wider than `room` pixels."""
    while len(text) > 4 and (width := width_of(text, size)) > room:
        text = text[: max(1, min(len(text) - 4, len(text) * room // width))] + "..."
    return text


def wrapped(text: str, size: int, room: int) -> list[str]:
    """The text in lines of at most `room` pixels."""
    lines: list[str] = []
    for word in text.split():
        if lines and width_of(f"{lines[-1]} {word}", size) <= room:
            lines[-1] += f" {word}"
        else:
            lines.append(shortened(word, size, room))
    return lines
