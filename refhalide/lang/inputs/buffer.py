"""Buffer: a numpy array with its axes reversed and a coordinate for its first element."""

import inspect
import itertools
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from refhalide.ir.expr import ImageSymbol, Load
from refhalide.ir.program import Array
from refhalide.ir.types import ScalarType, type_of_dtype
from refhalide.lang.context import fresh_name, misuse, user_line
from refhalide.lang.documenting import documented
from refhalide.lang.expressions.coercion import constant, is_integer_literal, items_of
from refhalide.lang.expressions.expr import Expr, Operand
from refhalide.lang.expressions.types import Type, public_type, scalar_of
from refhalide.lang.expressions.variables import coordinates
from refhalide.lang.handles import linked
from refhalide.lang.inputs.host_only import HostOnly
from refhalide.support.errors import HalideError
from refhalide.support.limits import MAX_ELEMENTS, memory_limit, past_memory_limit
from refhalide.support.notebooks import picture


@dataclass(frozen=True)
class BufferDimension:
    """One dimension of a Buffer, in numbers."""

    _min: int
    _extent: int
    _stride: int

    def min(self) -> int:
        """The first coordinate."""
        return self._min

    def extent(self) -> int:
        """The number of coordinates."""
        return self._extent

    def stride(self) -> int:
        """The distance between neighbours in memory, in elements."""
        return self._stride

    def max(self) -> int:
        """The last coordinate."""
        return self._min + self._extent - 1


def _in_place(name: str, make: Callable[..., "Buffer"]) -> Callable[..., None]:
    def method(self: "Buffer", *args: Any, **kwargs: Any) -> None:
        view = make(self, *args, **kwargs)
        self._data, self._mins = view._data, view._mins

    vars(method)["__signature__"] = inspect.signature(make).replace(return_annotation=None)
    return documented(method, name, f"As `{make.__name__}`, but it changes this Buffer and returns nothing.")


class Buffer(HostOnly):
    """`Buffer(array)` shares the array's memory, and `b[x, y]` is `array[y, x]`. `Buffer(type, sizes)` allocates."""

    _data: NDArray[Any]
    _mins: tuple[int, ...]
    _type: ScalarType
    # Such a buffer has a shape and no contents. Its array is never touched, so it takes no pages.
    _is_query = False
    # In Halide, a copy or a view has a new name, which cannot clash with another.
    _has_borrowed_name = False

    def __init__(self, source: Any = None, *args: Any, **kwargs: Any) -> None:
        self._symbol: ImageSymbol | None = None
        self._name = ""
        if source is None and (args or kwargs):
            source = kwargs.pop("type" if "type" in kwargs else "buffer", None)
            if source is None:
                raise TypeError("A Buffer takes an array, another Buffer, or a type and sizes.")
        if isinstance(source, Type):
            self._allocate(scalar_of(source), *args, **kwargs)
        elif isinstance(source, Buffer):
            vars(self).update(vars(source), _symbol=None, _has_borrowed_name=True)
        elif source is not None:
            self._wrap(source, *args, **kwargs)
        self._name = self._name or fresh_name("b")

    def _allocate(self, type_: ScalarType, sizes: Sequence[int], storage_order: Any = None, name: str = "") -> None:
        if isinstance(storage_order, str):
            storage_order, name = None, storage_order
        sizes = [operator.index(size) for size in sizes]
        if min(sizes, default=0) < 0 or math.prod(sizes) > MAX_ELEMENTS:
            raise misuse(f"A buffer of size {sizes} is refused: it may have from 0 to {MAX_ELEMENTS:,} elements.")
        if (size := math.prod(sizes) * type_.dtype.itemsize) > memory_limit() and not self._is_query:
            raise misuse(past_memory_limit(f"A buffer of size {sizes}", size))
        order = list(range(len(sizes)) if storage_order is None else storage_order)
        if sorted(order) != list(range(len(sizes))):
            raise misuse(f"The storage order {order} must name each of the {len(sizes)} dimensions once.")
        self._data = np.zeros([sizes[d] for d in order], type_.dtype, order="F").transpose(np.argsort(order).tolist())
        self._mins = (0,) * len(sizes)
        self._type = type_
        self._name = name

    def _wrap(self, source: Any, name: str = "", reverse_axes: bool = True) -> None:
        array = np.asarray(source if isinstance(source, np.ndarray) else memoryview(source))
        type_ = type_of_dtype(array.dtype)
        if type_ is None:
            raise ValueError(f"Halide has no type for an array of {array.dtype.str}. Convert it with astype().")
        self._data = array.T if reverse_axes else array.view()
        self._mins = (0,) * array.ndim
        self._type = type_
        self._name = name

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name in ("_data", "_mins", "_type"):
                raise misuse("This Buffer is undefined: it was made without a type or an array.")
            raise AttributeError(f"'Buffer' object has no attribute {name!r}", name=name, obj=self)

    def _require_memory(self) -> NDArray[Any]:
        if self._is_query:
            raise misuse(f"{self._name} is a bounds query, with a shape but no memory. Call its allocate() first.")
        return self._data

    def _reshape_query(self, mins: Sequence[int], extents: Sequence[int], storage_order: Sequence[int]) -> None:
        self._allocate(self._type, extents, storage_order, self._name)
        self.set_min(mins)

    def _view(self, data: NDArray[Any], mins: Sequence[int]) -> Self:
        view = type(self)(self)
        view._data, view._mins = data, tuple(mins)
        return view

    def _array(self) -> Array:
        return Array(self._data, self._mins)

    @staticmethod
    def make_scalar(type: Type, name: str = "") -> "Buffer":
        """A buffer of one element, with no dimensions."""
        return Buffer(type, [], name)

    @staticmethod
    def make_interleaved(type: Type, width: int, height: int, channels: int, name: str = "") -> "Buffer":
        """An (x, y, c) buffer in which the channels of a pixel lie together."""
        return Buffer(type, [width, height, channels], [2, 0, 1], name)

    @staticmethod
    def make_with_shape_of(src: "Buffer", name: str = "") -> "Buffer":
        """A new buffer with the type, region and order of storage of `src`."""
        made = src._view(np.zeros_like(src._data), src._mins)
        made._name = name or fresh_name("b")
        made._is_query = False
        return made

    @staticmethod
    def make_bounds_query(type: Type, sizes: Sequence[int], name: str = "") -> "Buffer":
        """A shape without memory, for a Callable or `infer_input_bounds` to change into the region that it needs."""
        query = Buffer()
        query._is_query = True
        query._allocate(scalar_of(type), sizes, None, name or query._name)
        return query

    def allocate(self) -> None:
        """Gives the buffer new memory, of the same shape and order of storage."""
        if (size := self._data.nbytes) > memory_limit():
            raise misuse(past_memory_limit(f"A buffer of size {list(self._data.shape)}", size))
        self._data = np.zeros_like(self._data)
        self._is_query = False

    def deallocate(self) -> None:
        """Keeps the shape, which makes the buffer a bounds query."""
        self._is_query = True
        self._reshape_query(self._mins, self._data.shape, np.argsort(np.abs(self._data.strides), stable=True).tolist())

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self._require_memory().T, dtype=dtype, copy=copy)

    def __getitem__(self, key: Any) -> Any:
        point = items_of(key)
        if any(isinstance(coordinate, Operand) for coordinate in point):
            if self._symbol is None or self._symbol.dimensions != self.dimensions():
                symbol = ImageSymbol(self._name, user_line(), self._type, self.dimensions(), "embedded")
                self._symbol = linked(symbol, self)
            return Expr(Load(self._type, coordinates(self._name, point, self.dimensions()), self._symbol, user_line()))
        return self._require_memory().item(*self._offsets(point))

    def __setitem__(self, key: Any, value: Any) -> None:
        self._require_memory()[tuple(self._offsets(items_of(key)))] = self._element(value)

    def _offsets(self, point: Sequence[int]) -> list[int]:
        if len(point) != len(self._mins):
            raise ValueError(f"{self._name} has {len(self._mins)} dimensions, and is given {len(point)} indices.")
        offsets = [operator.index(coordinate) - low for coordinate, low in zip(point, self._mins, strict=True)]
        for axis, (offset, extent) in enumerate(zip(offsets, self._data.shape, strict=True)):
            if not 0 <= offset < extent:
                raise IndexError(
                    f"{tuple(point)} is not a point of {self._name}, which covers {self._array().region}: index "
                    f"{point[axis]} is out of bounds for axis {axis} with min={self._mins[axis]}, extent={extent}."
                )
        return offsets

    def _element(self, value: Any) -> Any:
        value = value.item() if isinstance(value, np.generic) else value
        if self._type.is_bool:
            return bool(value)
        element = constant(self._type, value).value
        if element != value and not self._type.is_float:
            raise RuntimeError(f"{self._name} holds {self._type}, and {value} is not one. Convert it first.")
        return element

    def name(self) -> str:
        """Its name, which is made up if none was given."""
        return self._name

    def set_name(self, name: str) -> None:
        """Renames it."""
        self._name = name
        self._has_borrowed_name = False

    def defined(self) -> bool:
        """Whether it was made with a type or an array."""
        return "_data" in vars(self)

    def same_as(self, other: "Buffer") -> bool:
        """Whether the two are handles on one view of one array."""
        return self._data is other._data

    def type(self) -> Type:
        """The type of its elements."""
        return public_type(self._type)

    def dimensions(self) -> int:
        """The number of its dimensions."""
        return self._data.ndim

    def dim(self, dimension: int) -> BufferDimension:
        """The min, extent and stride of one dimension."""
        if not 0 <= dimension < self.dimensions():
            raise IndexError(f"{self._name} has {self.dimensions()} dimensions, so there is no dim({dimension}).")
        array = self._array()
        return BufferDimension(*(array.field(name, dimension) for name in ("min", "extent", "stride")))

    def _extent_or_one(self, dimension: int) -> int:
        return self.dim(dimension).extent() if dimension < self.dimensions() else 1

    def width(self) -> int:
        """The extent of dimension 0, or 1 without one."""
        return self._extent_or_one(0)

    def height(self) -> int:
        """The extent of dimension 1, or 1 without one."""
        return self._extent_or_one(1)

    def channels(self) -> int:
        """The extent of dimension 2, or 1 without one."""
        return self._extent_or_one(2)

    def left(self) -> int:
        """The first coordinate of dimension 0."""
        return self.dim(0).min()

    def right(self) -> int:
        """The last coordinate of dimension 0."""
        return self.dim(0).max()

    def top(self) -> int:
        """The first coordinate of dimension 1."""
        return self.dim(1).min()

    def bottom(self) -> int:
        """The last coordinate of dimension 1."""
        return self.dim(1).max()

    def number_of_elements(self) -> int:
        """The product of its extents."""
        return self._data.size

    def size_in_bytes(self) -> int:
        """The bytes from its lowest element to its highest, gaps included."""
        dims = [self.dim(d) for d in range(self.dimensions())]
        return (1 + sum(abs(dim.stride()) * (dim.extent() - 1) for dim in dims)) * self._type.bytes

    def contains(self, coords: Sequence[int]) -> bool:
        """Whether it covers this point. Trailing coordinates may be left out."""
        if len(coords) > self.dimensions():
            raise ValueError(f"{len(coords)} coordinates are too many for {self.dimensions()} dimensions.")
        return all(self.dim(d).min() <= coordinate <= self.dim(d).max() for d, coordinate in enumerate(coords))

    def set_min(self, mins: Sequence[int]) -> None:
        """Moves it so that its leading dimensions start at `mins`."""
        if len(mins) > self.dimensions():
            raise ValueError(f"{len(mins)} mins are too many for {self.dimensions()} dimensions.")
        self._mins = (*map(operator.index, mins), *self._mins[len(mins) :])

    def copy(self) -> Self:
        """The same region and values, in new memory."""
        return self._view(self._require_memory().copy(order="K"), self._mins)

    def copy_from(self, other: "Buffer") -> None:
        """Copies the points that both cover."""
        if other._type is not self._type or other.dimensions() != self.dimensions():
            raise misuse(f"Cannot copy {other!r} into {self!r}: the type and number of dimensions must be the same.")
        shared = []
        for d in range(self.dimensions()):
            low = max(self.dim(d).min(), other.dim(d).min())
            high = min(self.dim(d).max(), other.dim(d).max())
            shared.append((low, high - low + 1))
        if all(extent > 0 for _, extent in shared):
            self.cropped(shared)._require_memory()[...] = other.cropped(shared)._require_memory()

    def fill(self, value: Any) -> None:
        """Sets every element to `value`."""
        self._require_memory()[...] = self._element(value)

    def all_equal(self, value: Any) -> bool:
        """Whether every element is `value`."""
        return bool((self._require_memory() == self._element(value)).all())

    def for_each_element(self, f: Callable[[list[int]], object]) -> None:
        """Calls `f` with the coordinates of each point, with x varying fastest."""
        ranges = [range(low, low + extent) for low, extent in zip(self._mins, self._data.shape, strict=True)]
        for point in itertools.product(*ranges[::-1]):
            f(list(point[::-1]))

    def cropped(self, dimension: Any = None, min: int = 0, extent: int = 0, rect: Any = None) -> Self:
        """`cropped(dimension, min, extent)` or `cropped([(min, extent), ...])`. Points keep their coordinates."""
        # The ellipsis keeps the result a view when there are no dimensions.
        window: list[Any] = [*[slice(None)] * self.dimensions(), ...]
        mins = list(self._mins)
        wanted = {dimension: (min, extent)} if is_integer_literal(dimension) else _numbered(dimension, rect)
        for d, (low, count) in wanted.items():
            if count < 0 or low < mins[d] or low + count > mins[d] + self._data.shape[d]:
                raise misuse(
                    f"The crop [{low}, {low + count - 1}] leaves {self._name}, which covers {self._array().region}."
                )
            window[d], mins[d] = slice(low - mins[d], low - mins[d] + count), int(low)
        return self._view(self._data[tuple(window)], mins)

    def translated(self, dimension: Any = None, dx: int = 0, delta: Any = None) -> Self:
        """A view that is moved by `dx` along `dimension`, or by a list with a distance for each dimension."""
        shifts = {dimension: dx} if is_integer_literal(dimension) else _numbered(dimension, delta)
        return self._view(self._data, [low + int(shifts.get(d, 0)) for d, low in enumerate(self._mins)])

    def transposed(self, d1: Any = None, d2: int = 0, order: Any = None) -> Self:
        """`transposed(d1, d2)` swaps two dimensions, and `transposed(order)` moves dimension i to `order[i]`."""
        swap = {d1: d2, d2: d1} if is_integer_literal(d1) else {new: old for old, new in _numbered(d1, order).items()}
        axes = [swap.get(d, d) for d in range(self.dimensions())]
        return self._view(self._data.transpose(axes), [self._mins[d] for d in axes])

    def reverse_axes(self) -> Self:
        """A view with the dimensions in the opposite order."""
        return self._view(self._data.T, self._mins[::-1])

    def sliced(self, dimension: int, pos: int | None = None) -> Self:
        """A view without `dimension`, taken at `pos` or at its min."""
        plane = self.cropped(dimension, self._mins[dimension] if pos is None else pos, 1)
        return self._view(plane._data.squeeze(dimension), self._mins[:dimension] + self._mins[dimension + 1 :])

    def embedded(self, dimension: int, pos: int = 0) -> Self:
        """A view with a new `dimension` of extent 1, at the coordinate `pos`."""
        return self._view(
            np.expand_dims(self._data, dimension), (*self._mins[:dimension], pos, *self._mins[dimension:])
        )

    def add_dimension(self) -> None:
        """Adds a last dimension of extent 1."""
        self.embed(self.dimensions())

    crop = _in_place("crop", cropped)
    translate = _in_place("translate", translated)
    transpose = _in_place("transpose", transposed)
    slice = _in_place("slice", sliced)
    embed = _in_place("embed", embedded)

    def _repr_html_(self) -> str | None:
        """For Jupyter, which takes None to mean the plain form."""
        try:
            return picture(repr(self), self._array().data.T)
        except HalideError:
            return None

    def __repr__(self) -> str:
        if not self.defined():
            return "<undefined halide.Buffer>"
        dims = [self.dim(d) for d in range(self.dimensions())]
        shape = ",".join(f"[{dim.min()},{dim.extent()},{dim.stride()}]" for dim in dims)
        return f"<halide.Buffer of type {self._type} shape:[{shape}]>"


def _numbered(by_position: Any, by_keyword: Any) -> dict[int, Any]:
    return dict(enumerate(by_position if by_keyword is None else by_keyword))


def as_buffer(value: Any) -> Buffer:
    if value is None or isinstance(value, Type):
        raise TypeError(f"Expected a Buffer or an array, and got {value!r}.")
    return value if isinstance(value, Buffer) else Buffer(value)
