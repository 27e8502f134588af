"""The values of a Func over a region, and how lanes read and write them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from oracle.arrays.regions import Box, Region, lanes_of
from oracle.arrays.values import Data, Line, Planes, Shape, Span, Value, flat
from refhalide.ir.types import ScalarType


class Gather:
    """Any elements, by flat position. Where two lanes write one, the later wins."""

    def __init__(self, positions: Data) -> None:
        self.positions = positions

    def read(self, plane: Data) -> Data:
        return plane.take(self.positions)

    def write(self, plane: Data, data: Data, shape: Shape) -> None:
        plane.reshape(-1)[flat(self.positions, shape)] = flat(data, shape)


class Window:
    """Elements whose coordinates each vary along a different axis of the lanes. Most are a view, with no copy."""

    def __init__(self, box: Box, indices: Sequence[Value], lines: Sequence[Line]) -> None:
        self._key: list[slice] = []
        self._uneven: list[tuple[int, Data]] = []
        shape = [1] * max(1, *[-line.axis for line in lines])
        for axis, (index, line, low) in enumerate(zip(indices[::-1], lines[::-1], box.mins[::-1], strict=True)):
            if line.axis:
                shape[line.axis] = index.data.size
            if line.step is None:
                least, greatest = index.measured
                self._key.append(slice(least - low, greatest - low + 1))
                self._uneven.append((axis, index.data.ravel() - least))
            else:
                stop = line.first - low + (line.step or 1) * index.data.size
                self._key.append(slice(line.first - low, stop if stop >= 0 else None, line.step or 1))
        self._order = sorted(range(len(lines)), key=lambda axis: lines[-1 - axis].axis)
        self.shape = tuple(shape)

    def read(self, plane: Data) -> Data:
        part = plane[tuple(self._key)]
        for axis, offsets in self._uneven:
            part = part.take(offsets, axis)
        return part.transpose(self._order).reshape(self.shape)

    def write(self, plane: Data, data: Data, _: Shape) -> None:
        self.read(plane)[...] = data

    def is_view_of(self, shape: Shape) -> bool:
        """Whether each lane has an element to itself."""
        return not self._uneven and (1,) * (len(shape) - len(self.shape)) + self.shape == shape


def elements_at(region: Region, indices: Sequence[Value], to_write: Shape | None = None) -> Gather | Window | None:
    """None if a point lies outside the region."""
    axes = [index.data.shape for index in indices if index.data.size > 1]
    if isinstance(region, Box) and indices and len(set(axes)) == len(axes):
        lines = [line for index in indices if (line := index.line)]
        if len(lines) == len(indices) and len({line.axis for line in lines} - {0}) == len(axes):
            if not region.holds(indices):
                return None
            window = Window(region, indices, lines)
            if to_write is None or window.is_view_of(to_write):
                return window
    positions = region.locate(indices)
    return None if positions is None else Gather(positions)


class Table:
    """`elements` has the planes of each element of a Tuple."""

    def __init__(self, region: Region, elements: Sequence[Planes]) -> None:
        self.region = region
        self.elements = elements
        self.spans: list[Span | None] = [None] * len(elements)

    @classmethod
    def empty(cls, region: Region, types: Sequence[ScalarType]) -> "Table":
        return cls(region, [{"data": np.empty(region.shape, type_.dtype)} for type_ in types])

    @property
    def bytes(self) -> int:
        return sum(plane.nbytes for planes in self.elements for plane in planes.values())

    def plane(self, index: int, name: str, dtype: Any) -> Data:
        if name not in self.elements[index]:
            self.elements[index][name] = np.zeros(self.region.shape, dtype)
        return self.elements[index][name]

    def read(self, index: int, where: Gather | Window) -> Planes:
        return {name: where.read(plane) for name, plane in self.elements[index].items()}

    def write(self, index: int, where: Gather | Window, planes: Planes, shape: Shape) -> None:
        for name, data in planes.items():
            where.write(self.plane(index, name, data.dtype), data, shape)
        for name in self.elements[index].keys() - planes.keys():
            plane = self.elements[index][name]
            where.write(plane, np.zeros(1, plane.dtype), shape)

    def cropped(self, region: Region) -> "Table":
        if region == self.region:
            return self
        where = elements_at(self.region, lanes_of(region).variables)
        assert where
        part = Table(region, [{} for _ in self.elements])
        for index in range(len(self.elements)):
            for name, data in self.read(index, where).items():
                part.plane(index, name, data.dtype)[...] = data
        return part

    def paste(self, part: "Table") -> None:
        lanes = lanes_of(part.region)
        where = elements_at(self.region, lanes.variables, lanes.shape)
        assert where
        for index, planes in enumerate(part.elements):
            self.write(index, where, planes, lanes.shape)

    def seal(self) -> None:
        """Nothing more is written, so what is known of all its values can be kept."""
        for index, planes in enumerate(self.elements):
            if "flaw" in planes and not planes["flaw"].any():
                del planes["flaw"]
            if planes["data"].dtype in (np.int32, np.int64):
                self.spans[index] = Value(planes["data"]).measured
