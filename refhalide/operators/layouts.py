"""The table of packed formats, and the sizes that each allows."""

from dataclasses import dataclass

import numpy as np

Size = tuple[int, int]


@dataclass(frozen=True)
class Plane:
    """A row is a run of groups. `fields` has the channel and the first bit of each sample of a group, left to right."""

    fields: tuple[tuple[int, int], ...]
    group_bytes: int
    group_width: int
    rows_per_row: int


@dataclass(frozen=True)
class Layout:
    """A frame format. `cell` is the block of pixels that share their second and third channels."""

    name: str
    channels: str
    bits: int
    cell: Size
    planes: tuple[Plane, ...]
    row_alignment: int

    @property
    def dtype(self) -> np.dtype[np.uint8 | np.uint16]:
        """The type of an unpacked sample."""
        return np.dtype(np.uint8) if self.bits == 8 else np.dtype(np.uint16)

    @property
    def samples(self) -> str:
        """Two formats hold the same numbers for the same picture only if this is the same."""
        return f"{self.bits}-bit {self.channels}"

    def cell_of(self, channel: int) -> Size:
        """The block of pixels that share one sample of this channel."""
        return self.cell if channel else (1, 1)

    def row_bytes(self, plane: Plane, width: int) -> int:
        """The length of a row of the plane, with its padding."""
        used = _rounded_up(width, plane.group_width) // plane.group_width * plane.group_bytes
        return _rounded_up(used, self.row_alignment)

    def frame_bytes(self, size: Size) -> int:
        """The length of a whole frame."""
        return sum(self.row_bytes(plane, size[0]) * (size[1] // plane.rows_per_row) for plane in self.planes)

    def check_size(self, size: Size) -> None:
        """Refuses a size that is not a whole number of cells."""
        self._check_multiples("frame", size, self.cell)

    def check_tile(self, tile: Size) -> None:
        """Two blocks must not write to one group."""
        self._check_multiples("tile", tile, (max(plane.group_width for plane in self.planes), self.cell[1]))

    def _check_multiples(self, what: str, size: Size, steps: Size) -> None:
        for side, extent, step in zip(("width", "height"), size, steps, strict=True):
            if extent < 1 or extent % step:
                nearest = sorted({max(extent // step * step, step), max(_rounded_up(extent, step), step)})
                raise ValueError(
                    f"The {side} of a {what} of {self.name} must be a positive multiple of {step}, "
                    f"such as {' or '.join(map(str, nearest))}, and it is {extent}."
                )


def _rounded_up(number: int, step: int) -> int:
    return -(-number // step) * step


def _layout(name: str, bits: int, cell: Size, planes: str, row_alignment: int = 1) -> Layout:
    channels = "YUV" if "Y" in planes else "RGB"
    parsed = []
    for plane in planes.split("|"):
        fields = []
        position = 0
        for word in plane.split():
            if word in channels:
                fields.append((channels.index(word), position))
            position += bits if word in channels else int(word)
        held = [channel for channel, _ in fields]
        across, down = cell if held[0] else (1, 1)
        parsed.append(Plane(tuple(fields), position // 8, held.count(held[0]) * across, down))
    return Layout(name, channels, bits, cell, tuple(parsed), row_alignment)


_FULL, _422, _420 = (1, 1), (2, 1), (2, 2)
# Planes are separated by |. Each lists one group of pixels from its lowest bit up.
# A letter is a sample, and a number is a count of unused bits.
LAYOUTS = {
    layout.name: layout
    for layout in (
        _layout("rgb24", 8, _FULL, "R G B"),
        _layout("rgb10", 10, _FULL, "B G R 2"),
        _layout("rgb16", 16, _FULL, "R G B"),
        _layout("rgbp", 8, _FULL, "R | G | B"),
        _layout("bgrp", 8, _FULL, "B | G | R"),
        _layout("yuv2", 8, _422, "Y U Y V"),
        _layout("y210", 10, _422, "6 Y 6 U 6 Y 6 V"),
        _layout("uyvp", 10, _422, "U Y V Y"),
        _layout("v210", 10, _422, "U Y V 2 Y U Y 2 V Y U 2 Y V Y 2", row_alignment=128),
        _layout("nv12", 8, _420, "Y | U V"),
        _layout("p010", 10, _420, "6 Y | 6 U 6 V"),
        _layout("nv16", 8, _422, "Y | U V"),
        _layout("p216", 16, _422, "Y | U V"),
        _layout("yuv420p", 8, _420, "Y | U | V"),
        _layout("yuv422p", 8, _422, "Y | U | V"),
        _layout("yuv444p", 8, _FULL, "Y | U | V"),
        _layout("yuv420p10", 10, _420, "Y 6 | U 6 | V 6"),
        _layout("yuv422p10", 10, _422, "Y 6 | U 6 | V 6"),
        _layout("yuv444p10", 10, _FULL, "Y 6 | U 6 | V 6"),
    )
}


def layout_of(name: str) -> Layout:
    """The format of this name."""
    if name not in LAYOUTS:
        raise ValueError(f"There is no frame format {name!r}. There are {', '.join(LAYOUTS)}.")
    return LAYOUTS[name]
