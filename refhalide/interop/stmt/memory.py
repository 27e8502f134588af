"""Allocations, with the state of each element, and the buffers that describe them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from refhalide.interop.stmt.values import Rows, Value
from refhalide.ir.types import BOOL, I64, U8, ScalarType
from refhalide.support.errors import UnsupportedError
from refhalide.support.limits import MAX_ELEMENTS, memory_limit, past_memory_limit

# An element's state is one of these, or the code of its poison.
UNWRITTEN, CLEAN, FIRST_CAUSE = 0, 1, 2
_WIDEST = 8


@dataclass(eq=False)
class Plane:
    """An allocation's elements, as one type."""

    type: ScalarType
    data: Any
    state: Any

    def copy(self) -> "Plane":
        return Plane(self.type, self.data.copy(), self.state.copy())


@dataclass(eq=False)
class Allocation:
    """A separate piece of memory for each of `rows`. `sizes` are in bytes, and the index 0 lies `origin` bytes in.

    Halide packs a GPU's Funcs of several types into one allocation, so there is a plane for each type that is stored.
    `depth` counts the levels around it. If it `counts_elements`, every type takes one byte. It `is_padded` if
    Halide's allocator made it. `gaps` marks the elements between an argument's rows.
    """

    name: str
    sizes: Value
    rows: Rows
    depth: int = 0
    origin: int = 0
    counts_elements: bool = False
    is_padded: bool = False
    is_on_device: bool = False
    is_input: bool = False
    is_freed: bool = False
    gaps: Any = None
    planes: dict[ScalarType, Plane] = field(default_factory=dict)

    def __post_init__(self) -> None:
        steps = np.broadcast_to(-(-self.sizes.data // _WIDEST) * _WIDEST, self.rows.size)
        if steps.max() > memory_limit() or steps.sum() > min(memory_limit(), MAX_ELEMENTS * _WIDEST):
            raise UnsupportedError(past_memory_limit(f"The allocation {self.name}", int(steps.sum(dtype=float))))
        self.total = max(_WIDEST, int(steps.sum()))
        self.starts = Value(np.cumsum(steps) - steps if self.rows.size > 1 else np.int64(0), I64)

    def width(self, type_: ScalarType) -> int:
        return 1 if self.counts_elements else type_.bytes

    def plane(self, type_: ScalarType) -> Plane:
        if type_ not in self.planes:
            count = self.total // self.width(type_)
            self.planes[type_] = Plane(type_, np.zeros(count, type_.dtype), np.zeros(count, np.uint16))
        return self.planes[type_]

    def locate(self, index: Any, type_: ScalarType, rows: Rows) -> tuple[Any, Any]:
        """The addresses in that type's plane, and which lanes lie outside, if any do. Those get the address 0."""
        width = self.width(type_)
        offset = index + np.int64(self.origin // width)
        count = rows.view(self.sizes, self.rows).data // width
        addresses = offset + rows.view(self.starts, self.rows).data // width if self.rows.size > 1 else offset
        if offset.min() >= 0 and (offset.max() < count.min() or (offset < count).all()):
            return addresses, None
        outside = (offset < 0) | (offset >= count)
        return np.where(outside, 0, addresses)[()], outside

    def overwrite_others(self, plane: Plane, addresses: Any) -> None:
        """A store takes these bytes from the planes of other types. Its own plane becomes the last."""
        self.planes[plane.type] = self.planes.pop(plane.type)
        for other in [each for each in self.planes.values() if each is not plane]:
            for byte in range(0, plane.type.bytes, other.type.bytes):
                other.state[(addresses * plane.type.bytes + byte) // other.type.bytes] = UNWRITTEN

    def copy_from(self, source: "Allocation") -> None:
        for type_, theirs in source.planes.items():
            ours = self.plane(type_)
            count = min(ours.data.size, theirs.data.size)
            ours.data[:count], ours.state[:count] = theirs.data[:count], theirs.state[:count]


# The planes of each allocation as they were.
Saved = dict[Allocation, dict[ScalarType, Plane]]


@dataclass(eq=False)
class Grid:
    """A Func or a buffer before storage is flattened, with a min, an extent and a stride for each dimension.

    Until its bounds are inferred it has no `dimensions`, and `slots` gives each point an index as it turns up.
    """

    memory: Allocation
    dimensions: Sequence[tuple[Value, Value, Value]] | None
    slots: dict[int, int] = field(default_factory=dict)


@dataclass(eq=False)
class Buffer:
    """Halide's description of an array. With neither `host` nor `device`, it asks what shape it should have."""

    name: str
    type: ScalarType
    mins: Sequence[int]
    extents: Sequence[int]
    strides: Sequence[int]
    host: Allocation | None = None
    device: Allocation | None = None
    is_host_dirty: bool = False
    is_device_dirty: bool = False

    @property
    def stored_type(self) -> ScalarType:
        return U8 if self.type is BOOL else self.type

    def allocated(self, depth: int = 0) -> Allocation:
        """New memory that spans it."""
        reaches = [stride * (extent - 1) for stride, extent in zip(self.strides, self.extents, strict=True)]
        count = sum(map(abs, reaches)) + 1 if math.prod(self.extents) > 0 else 0
        origin = -sum(reach for reach in reaches if reach < 0)
        width = self.type.bytes
        memory = Allocation(self.name, Value(np.int64(count * width), I64), Rows(), depth, origin * width)
        memory.plane(self.stored_type)
        return memory

    def view(self, elements: Any, memory: Allocation) -> Any:
        """An array with an entry for each element of that memory, by this buffer's coordinates, x first."""
        strides = [stride * elements.itemsize for stride in self.strides]
        start = memory.origin // self.type.bytes * elements.itemsize
        return np.ndarray(tuple(self.extents), elements.dtype, elements, start, strides)
