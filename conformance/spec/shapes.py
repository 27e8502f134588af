"""A buffer's mins, extents and strides, made to meet the pipeline's constraints."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from oracle.fixed import fixed_value
from refhalide.ir.expr import BufferField, Const, ImageSymbol, Load, ParamValue, postorder
from refhalide.ir.program import Array, Constraint, Image, Program
from refhalide.ir.types import Scalar
from refhalide.support.errors import HalideError, UsageError
from refhalide.support.limits import memory_limit, past_memory_limit

LAYOUTS = ("planar", "interleaved", "padded")
Layout = str | Sequence[int | None]
# Odd, so that a padded row starts at every alignment.
_PADDING = 5
# How far a field is moved in search of a value that a constraint on itself allows, as a multiple of 128 is.
_FARTHEST_MOVE = 1024


@dataclass
class Shape:
    mins: list[int]
    extents: list[int]
    strides: list[int]

    @classmethod
    def of(cls, array: Array) -> "Shape":
        strides = [array.field("stride", dimension) for dimension in range(array.data.ndim)]
        return cls(list(array.mins), list(array.data.shape), strides)

    @classmethod
    def dense(cls, extents: Sequence[int], mins: Sequence[int] | None = None) -> "Shape":
        strides = [math.prod(extents[:dimension]) for dimension in range(len(extents))]
        return cls(list(mins or [0] * len(extents)), list(extents), strides)

    def field(self, name: str) -> list[int]:
        return {"min": self.mins, "extent": self.extents, "stride": self.strides}[name]

    def zeros(self, symbol: ImageSymbol) -> Array:
        dtype = symbol.type.dtype
        size = 1 + sum(stride * max(0, extent - 1) for stride, extent in zip(self.strides, self.extents, strict=True))
        if size * dtype.itemsize > memory_limit():
            raise HalideError(past_memory_limit(f"The buffer of {symbol.label}", size * dtype.itemsize))
        strides = [stride * dtype.itemsize for stride in self.strides]
        return Array(np.ndarray(self.extents, dtype, np.zeros(size, dtype), 0, strides), tuple(self.mins))


class Shapes(dict[ImageSymbol, Shape]):
    """Those of one request, since a constraint may name another buffer's field, or a Param."""

    def __init__(self, program: Program, given: Mapping[str, Any]) -> None:
        """`given` is as for `request_for`."""
        super().__init__()
        self._params = {symbol.name: given.get(symbol.name, param.value) for symbol, param in program.params.items()}
        for symbol, image in program.images.items():
            if array := given.get(symbol.name, image.data) if symbol.role == "input" else image.data:
                self[symbol] = Shape.of(array)

    def look_up(self, leaf: ParamValue | BufferField | Load, point: tuple[int, ...]) -> Scalar | None:
        if isinstance(leaf, ParamValue):
            return self._params.get(leaf.param.name)
        if isinstance(leaf, BufferField) and leaf.image in self:
            return self[leaf.image].field(leaf.field)[leaf.dimension]
        return None

    def constrain(self, image: Image, fields: Sequence[str] = ("min", "extent")) -> None:
        """Moves these fields to what their constraints ask, outwards where there is a choice."""
        for field in fields:
            for each in image.constraints:
                if each.field.field == field:
                    self._meet(image.symbol, each)

    def lay_out(self, image: Image, layout: Layout = "") -> None:
        """Sets the strides. Those that `layout` does not give meet their constraints, or follow the ones inside."""
        shape, symbol = self[image.symbol], image.symbol
        constraints = {each.field.dimension: each for each in image.constraints if each.field.field == "stride"}
        given = {} if isinstance(layout, str) else {d: stride for d, stride in enumerate(layout) if stride is not None}
        if not isinstance(layout, str) and len(layout) != symbol.dimensions:
            raise UsageError(f"{symbol.label} has {symbol.dimensions} dimensions, and --layout gives {len(layout)}.")
        order = _storage_order(image, layout, given)
        free = 1
        for depth, dimension in enumerate(order):
            if layout == "padded" and depth and dimension == 1:
                free += _PADDING
            shape.strides[dimension] = given.get(dimension, free)
            if dimension in constraints and dimension not in given and layout not in ("planar", "interleaved"):
                self._meet(symbol, constraints[dimension])
            stride, extent = shape.strides[dimension], shape.extents[dimension]
            if stride < free - (_PADDING if layout == "padded" else 0) and extent > 1:
                if dimension in given:
                    raise UsageError(
                        f"With stride {stride} in dimension {dimension}, the points of {symbol.label} overlap. "
                        f"It must be at least {free}."
                    )
                if stride < 0 or symbol.role == "output":
                    # The run says which constraint this breaks.
                    shape.strides[dimension] = stride = free
            free = max(free, stride * extent)

    def _meet(self, symbol: ImageSymbol, constraint: Constraint) -> None:
        own = constraint.field
        values, first = self[symbol].field(own.field), self[symbol].field(own.field)[own.dimension]
        names_itself = any(
            isinstance(node, BufferField)
            and (node.image, node.field, node.dimension) == (symbol, own.field, own.dimension)
            for node in postorder([constraint.value])
        )
        if not names_itself:
            wanted = fixed_value(constraint.value, self.look_up)
            if wanted is not None and (wanted > 0 or own.field != "extent"):
                values[own.dimension] = int(wanted)
            return
        for distance in range(_FARTHEST_MOVE):
            values[own.dimension] = first - distance if own.field == "min" else first + distance
            if fixed_value(constraint.value, self.look_up) == values[own.dimension]:
                return
        values[own.dimension] = first


def constant_constraints(image: Image) -> dict[tuple[str, int], int]:
    """The fields, by name and dimension, that the pipeline fixes at a number."""
    return {
        (each.field.field, each.field.dimension): int(each.value.value)
        for each in image.constraints
        if isinstance(each.value, Const)
    }


def measured_dimensions(program: Program) -> set[tuple[ImageSymbol, int]]:
    """Those whose min or extent the algorithm uses."""
    definitions = [definition for function in program.functions.values() for definition in function.definitions]
    fields = [node for definition in definitions for node in definition.nodes if isinstance(node, BufferField)]
    return {(field.image, field.dimension) for field in fields if field.field != "stride"}


def _storage_order(image: Image, layout: Layout, given: Mapping[int, int]) -> list[int]:
    """Innermost first. It is x, y, c unless the layout or the pipeline asks for another dimension to be dense."""
    dimensions = range(image.symbol.dimensions)
    channels = min(2, len(dimensions) - 1)
    if layout == "planar":
        return list(dimensions)
    if layout == "interleaved":
        return sorted(dimensions, key=lambda dimension: dimension != channels)
    fixed = {dimension: value for (field, dimension), value in constant_constraints(image).items() if field == "stride"}
    fixed |= given
    return sorted(dimensions, key=lambda dimension: fixed.get(dimension, math.inf))


def show_size(extents: Iterable[int]) -> str:
    return "x".join(map(str, extents)) or "a scalar"
