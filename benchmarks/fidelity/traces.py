"""Reading Halide's text traces, whichever implementation printed them."""

import re
from collections.abc import Iterator
from itertools import groupby
from math import prod
from typing import NamedTuple

Point = tuple[int, ...]
Store = tuple[str, Point]
Box = tuple[int, ...]  # Minimum and extent of each dimension in turn, as the trace gives them.

_EVENT = re.compile(r"(Store|Begin realization) (\S+)\.\d+\((.*?)\)")


class Event(NamedTuple):
    """One store line, with a point per lane, and how many times in a row that very line was printed."""

    func: str
    points: tuple[Point, ...]
    repeats: int


class Trace(NamedTuple):
    events: list[Event]
    boxes: dict[str, list[Box]]  # Each distinct realization box, in order of first appearance.

    def stores(self) -> list[Store]:
        return [(event.func, point) for event in self.events for point in event.points * event.repeats]

    def largest_boxes(self) -> dict[str, Box]:
        return {func: max(boxes, key=lambda box: volume(box[1::2])) for func, boxes in self.boxes.items()}


def volume(extents: tuple[int, ...]) -> int:
    return prod(max(extent, 0) for extent in extents)


def plain_name(name: str) -> str:
    """Drop the suffixes that make names unique. A wrapper's name can hold several."""
    return re.sub(r"\$\d+", "", name)


def parse(text: str) -> Trace:
    events: list[Event] = []
    boxes: dict[str, dict[Box, None]] = {}
    previous = ""
    for line in text.splitlines():
        if match := _EVENT.match(line):
            func, points = plain_name(match[2]), _lanes(match[3])
            if match[1] != "Store":
                boxes.setdefault(func, {}).update(dict.fromkeys(points))
            elif line == previous:
                events[-1] = Event(func, points, events[-1].repeats + 1)
            else:
                events.append(Event(func, points, 1))
        previous = line
    return Trace(events, {func: list(seen) for func, seen in boxes.items()})


def _lanes(text: str) -> tuple[Point, ...]:
    if "<" not in text:
        return (tuple(map(int, text.split(","))) if text else (),)
    return tuple(zip(*(map(int, group.split(",")) for group in re.findall("<(.*?)>", text)), strict=True))


def unmask(trace: Trace, funcs: set[str], other: list[Store]) -> list[Store]:
    """Halide's stores, with the masked vector stores of `funcs` reduced to their active lanes.

    Under PredicateStores Halide prints the whole vector once per active lane. That says how many lanes were active but
    not which, and one active lane looks like no mask at all. So no exact repair exists: a line printed k times is taken
    to mean the next k stores of `other`, provided that they are lanes of that vector, in lane order.
    """
    stores: list[Store] = []
    # In an update the lines of one vector differ in their values, since each lane's store changes what the next reads.
    for (func, points), lines in groupby(trace.events, key=lambda event: event[:2]):
        repeats = sum(line.repeats for line in lines)
        whole = [(func, point) for point in points * repeats]
        ahead = other[len(stores) : len(stores) + len(whole)]
        lanes: Iterator[Store] = iter(whole)
        if func not in funcs or ahead == whole:
            stores += whole
        elif len(ahead) >= repeats and all(store in lanes for store in ahead[:repeats]):
            stores += ahead[:repeats]
        elif 1 < repeats <= len(points):
            stores += whole[:repeats]  # The traces differ here; the leading lanes are the likeliest to show.
        else:
            stores += whole
    return stores
