"""The stores and the realizations of a run: as the replay reports them, and as Halide prints them."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from refhalide.execute.listeners import Bounds, Listener
from refhalide.ir.types import ScalarType
from refhalide.lower.graph import Target

Point = tuple[int, ...]
_EVENT = re.compile(r"^(Store|Begin realization) (\S+)\.0\((.*?)\)", re.MULTILINE)


class Store(NamedTuple):
    """One point of one Func. The elements of a Tuple are stored together, so the first stands for all."""

    func: str
    point: Point


class Box(NamedTuple):
    """The region of one realization, before folding."""

    mins: tuple[int, ...]
    extents: tuple[int, ...]


@dataclass
class Trace(Listener):
    """`vectors` has the lanes of each store, and `boxes` the regions of each Func."""

    vectors: list[list[Store]] = field(default_factory=list)
    boxes: dict[str, list[Box]] = field(default_factory=dict)

    def access(
        self, event: str, target: Target, element: int, type_: ScalarType, point: Sequence[Any], value: Any
    ) -> None:
        """As `Listener.access`."""
        if event == "Store" and element == 0:
            *columns, values = (each.ravel().tolist() for each in np.broadcast_arrays(*point, value))
            lanes = zip(*columns, strict=True) if columns else [()] * len(values)
            self.vectors.append([Store(plain_name(target.name), lane) for lane in lanes])

    def region(self, event: str, target: Target, bounds: Bounds) -> None:
        """As `Listener.region`."""
        if event == "Begin realization":
            box = Box(tuple(int(low) for low, _ in bounds), tuple(int(extent) for _, extent in bounds))
            self.boxes.setdefault(plain_name(target.name), []).append(box)

    @property
    def stores(self) -> list[Store]:
        """In order, lane by lane."""
        return [store for vector in self.vectors for store in vector]

    def largest_boxes(self) -> dict[str, Box]:
        """By Func, the first of those with the most points."""
        return {func: max(boxes, key=lambda box: volume(box.extents)) for func, boxes in self.boxes.items()}


def volume(extents: Sequence[int]) -> int:
    """The number of points."""
    return math.prod(max(extent, 0) for extent in extents)


def plain_name(name: str) -> str:
    """Without the suffixes that make it unique. A wrapper's name can hold several."""
    return re.sub(r"\$\d+", "", name)


def parse(printed: str) -> Trace:
    """From what `trace_stores` and `trace_realizations` print."""
    trace = Trace()
    for event, name, numbers in _EVENT.findall(printed):
        func = plain_name(name)
        if event == "Store":
            trace.vectors.append([Store(func, lane) for lane in _lanes(numbers)])
        else:
            trace.boxes.setdefault(func, []).extend(Box(lane[::2], lane[1::2]) for lane in _lanes(numbers))
    return trace


def _lanes(text: str) -> list[Point]:
    """From `1, 2`, or for a vector, from `<1, 2>, <0, 0>`."""
    columns = re.findall("<(.*?)>", text) or re.findall(r"-?\d+", text)
    return list(zip(*(map(int, column.split(",")) for column in columns), strict=True)) or [()]


def unmasked(trace: Trace, funcs: Collection[str], other: list[Store]) -> list[Store]:
    """Halide's stores, with the masked vector stores of `funcs` reduced to their active lanes.

    Under PredicateStores Halide prints the whole vector once per active lane. That says how many lanes were active but
    not which, and one active lane looks like no mask at all. So no exact repair exists: a vector printed k times is
    taken to mean the next k stores of `other`, provided that they are lanes of that vector, in lane order.
    """
    stores: list[Store] = []
    for vector, run in groupby(trace.vectors):
        repeats = len(list(run))
        whole = vector * repeats
        ahead = other[len(stores) : len(stores) + len(whole)]
        lanes = iter(whole)
        if vector[0].func not in funcs or ahead == whole:
            stores += whole
        elif len(ahead) >= repeats and all(store in lanes for store in ahead[:repeats]):
            stores += ahead[:repeats]
        else:
            stores += whole
    return stores


def first_difference(expected: list[Store], actual: list[Store]) -> str:
    """Where two sequences of stores part, or nothing if they are the same."""
    if expected == actual:
        return ""
    pairs = enumerate(zip(expected, actual, strict=False))
    at = next((index for index, (a, b) in pairs if a != b), min(len(expected), len(actual)))
    return (
        f"They part at store {at:,}, of {len(expected):,} expected and {len(actual):,} made.\n"
        f"before    {_shown(actual[max(at - 10, 0) : at]) or '(start)'}\n"
        f"expected  {_shown(expected[at : at + 16]) or '(end)'}\n"
        f"made      {_shown(actual[at : at + 16]) or '(end)'}"
    )


def _shown(stores: list[Store]) -> str:
    """Such as `f[0,0 1,0] g[0,0]`."""
    runs = groupby(stores, key=lambda store: store.func)
    return " ".join(f"{func}[{' '.join(','.join(map(str, each.point)) for each in run)}]" for func, run in runs)
