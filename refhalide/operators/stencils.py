"""Operators that read a fixed neighbourhood."""

import math
from typing import Any

import refhalide as hl
from refhalide.operators.terms import c, defined, single, total, x, y


def _window(width: int, height: int) -> list[tuple[int, int]]:
    return [(i - width // 2, j - height // 2) for j in range(height) for i in range(width)]


MEDIAN_WINDOWS = {
    "plus": [(i, j) for i, j in _window(3, 3) if not (i and j)],
    "3x3": _window(3, 3),
    "round": [(i, j) for i, j in _window(5, 5) if abs(i * j) < 4],
    "5x5": _window(5, 5),
}


def box_blur(f: hl.Func, width: int, height: int) -> Any:
    """The mean of a window that is centred on the pixel."""
    return total(f[x + i, y + j, c] for i, j in _window(width, height)) / single(width * height)


def gaussian_reach(tenths: int) -> int:
    """The kernel's radius, for a sigma of this many tenths."""
    return 1 if tenths < 10 else max(2, math.ceil(tenths / 10))


def gaussian(f: hl.Func, tenths: int) -> Any:
    """A horizontal pass and then a vertical one, with weights that sum to 1."""
    reach = gaussian_reach(tenths)
    bell = {i: math.exp(-0.5 * (10 * i / tenths) ** 2) for i in range(-reach, reach + 1)}
    weights = {i: single(height / math.fsum(bell.values())) for i, height in bell.items()}
    across = defined("gaussian_across", total(weight * f[x + i, y, c] for i, weight in weights.items()))
    return total(weight * across[x, y + j, c] for j, weight in weights.items())


def sharpen(f: hl.Func, strength: float) -> Any:
    """A 3x3 stencil whose weights sum to 1."""
    by_distance = (1 + strength, -strength / 6, -strength / 12)
    return total(single(by_distance[abs(i) + abs(j)]) * f[x + i, y + j, c] for i, j in _window(3, 3))


def median(f: hl.Func, window: str) -> Any:
    """A whole sorting network, of which only the part that leads to the middle is ever used."""
    values: list[Any] = [f[x + i, y + j, c] for i, j in MEDIAN_WINDOWS[window]]
    for low, high in _network(len(values)):
        values[low], values[high] = hl.min(values[low], values[high]), hl.max(values[low], values[high])
    return values[len(values) // 2]


def _network(count: int) -> list[tuple[int, int]]:
    """Batcher's odd-even merge sort, as if the wires were padded to a power of two with infinities."""
    padded = 1 << (count - 1).bit_length()
    return [(low, high) for low, high in _sorted(list(range(padded))) if high < count]


def _sorted(wires: list[int]) -> list[tuple[int, int]]:
    half = len(wires) // 2
    return [*_sorted(wires[:half]), *_sorted(wires[half:]), *_merged(wires)] if half else []


def _merged(wires: list[int]) -> list[tuple[int, int]]:
    if len(wires) == 2:
        return [(wires[0], wires[1])]
    return [*_merged(wires[::2]), *_merged(wires[1::2]), *zip(wires[1:-1:2], wires[2::2], strict=True)]
