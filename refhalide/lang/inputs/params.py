"""A pipeline's inputs, Param and ImageParam, and the constraints on its buffers."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from refhalide.ir import expr as ir
from refhalide.ir.program import Constraint
from refhalide.ir.schedule import Banking, MemoryType, Wrapper
from refhalide.ir.types import Scalar, ScalarType
from refhalide.lang import context
from refhalide.lang.context import fresh_name, misuse, user_line
from refhalide.lang.expressions.coercion import cast_node, constant, index
from refhalide.lang.expressions.expr import Expr, Operand
from refhalide.lang.expressions.types import Type, public_type, scalar_of
from refhalide.lang.expressions.variables import Range, coordinates
from refhalide.lang.handles import linked
from refhalide.lang.inputs.buffer import Buffer, as_buffer

if TYPE_CHECKING:
    from refhalide.lang.inputs.parameter import Parameter


def scalar_for(name: str, type_: ScalarType, value: Any) -> Scalar:
    """A float may be rounded to the type, and an integer must fit it."""
    value = value.item() if isinstance(value, np.generic) else value
    if not isinstance(value, int | float):
        raise TypeError(f"The Param {name} takes a number, and got {type(value).__name__}.")
    fitted = constant(type_, value).value
    if fitted != value and not type_.is_float:
        raise misuse(f"The Param {name} is {type_}, which cannot hold {value}.")
    return fitted


@dataclass(eq=False)
class ArgumentEstimates:
    """The limits and the estimate of a scalar argument, or the estimated range of each dimension of an image."""

    scalar_def: Expr = field(default_factory=Expr)
    scalar_min: Expr = field(default_factory=Expr)
    scalar_max: Expr = field(default_factory=Expr)
    scalar_estimate: Expr = field(default_factory=Expr)
    buffer_estimates: list[Range] = field(default_factory=list)


def declared_name(name: str) -> str:
    """The name of a new image input. Halide defines a Func for each, which moves its random numbers on."""
    next(context.definitions_made)
    return name or fresh_name("p")


class Param(Operand):
    """A scalar input: `Param(type)`, with a name, a value or both."""

    def __init__(self, type: Type, name: Any = "", value: Any = None) -> None:
        if not isinstance(name, str):
            name, value = "", name
        self._symbol = linked(ir.ParamSymbol(name or fresh_name("p"), user_line(), scalar_of(type)), self)
        self._value: Scalar | None = None
        self._min: ir.Node | None = None
        self._max: ir.Node | None = None
        self._estimate: Any = None
        if value is not None:
            self.set(value)

    def _as_node(self) -> ir.Node:
        return ir.ParamValue(self._symbol.type, self._symbol)

    def name(self) -> str:
        """Its name, which is made up if none was given."""
        return self._symbol.name

    def type(self) -> Type:
        """The type of its value."""
        return public_type(self._symbol.type)

    def set(self, value: Any) -> None:
        """Gives it the value for later runs. A float may be rounded, and an integer must fit."""
        self._value = scalar_for(self.name(), self._symbol.type, value)

    def set_range(self, min: Any, max: Any) -> None:
        """Sets both of its limits, which bounds inference relies on and each run checks."""
        self.set_min_value(min)
        self.set_max_value(max)

    def set_min_value(self, min: Any) -> None:
        """Sets its lower limit. An undefined Expr removes it."""
        self._min = self._limit(min)

    def set_max_value(self, max: Any) -> None:
        """Sets its upper limit. An undefined Expr removes it."""
        self._max = self._limit(max)

    def _limit(self, value: Any) -> ir.Node | None:
        node = Expr(value)._node
        return node and cast_node(self._symbol.type, node)

    def min_value(self) -> Expr:
        """Its lower limit, or an undefined Expr."""
        return Expr(self._min)

    def max_value(self) -> Expr:
        """Its upper limit, or an undefined Expr."""
        return Expr(self._max)

    def set_estimate(self, value: Any) -> None:
        """Tells an autoscheduler its likely value."""
        self._estimate = value

    def _estimate_expr(self) -> Expr:
        if isinstance(self._estimate, int | float | np.generic):
            return Expr(constant(self._symbol.type, np.asarray(self._estimate).item()))
        return Expr(self._estimate)

    def _argument_estimates(self) -> ArgumentEstimates:
        return ArgumentEstimates(Expr(), self.min_value(), self.max_value(), self._estimate_expr())

    def parameter(self) -> "Parameter":
        """This Param as a Parameter."""
        from refhalide.lang.inputs.parameter import Parameter

        return Parameter(self)

    def __repr__(self) -> str:
        return f"<halide.Param '{self.name()}' type {self._symbol.type}>"


class Dimension:
    """One dimension of an input or an output. Each run checks its constraints, and an undefined Expr removes one."""

    def __init__(self, image: "OutputImageParam", dimension: int) -> None:
        if not 0 <= dimension < image.dimensions():
            raise misuse(f"{image.name()} has {image.dimensions()} dimensions, so there is no dim({dimension}).")
        self._image, self._dimension = image, dimension

    def _field(self, field: ir.Field) -> ir.BufferField:
        return ir.BufferField(self._image._symbol, field, self._dimension)

    def _constrain(self, field: ir.Field, value: Any) -> Self:
        self._image._constraints.pop((field, self._dimension), None)
        if Expr(value).defined():
            constraint = Constraint(self._field(field), index(f"A buffer's {field}", value), user_line())
            self._image._constraints[field, self._dimension] = constraint
        return self

    def min(self) -> Expr:
        """The first coordinate, as an Expr."""
        return Expr(self._field("min"))

    def extent(self) -> Expr:
        """The number of coordinates, as an Expr."""
        return Expr(self._field("extent"))

    def stride(self) -> Expr:
        """The distance between neighbours in memory, in elements, as an Expr."""
        return Expr(self._field("stride"))

    def max(self) -> Expr:
        """The last coordinate, as an Expr."""
        return self.min() + self.extent() - 1

    def set_min(self, min: Any) -> Self:
        """Requires this min of the buffer."""
        return self._constrain("min", min)

    def set_extent(self, extent: Any) -> Self:
        """Requires this extent of the buffer."""
        return self._constrain("extent", extent)

    def set_stride(self, stride: Any) -> Self:
        """Requires this stride of the buffer."""
        return self._constrain("stride", stride)

    def set_bounds(self, min: Any, extent: Any) -> Self:
        """Requires this min and this extent of the buffer."""
        return self.set_min(min).set_extent(extent)

    def set_estimate(self, min: Any, extent: Any) -> Self:
        """Tells an autoscheduler the likely min and extent."""
        self._image._estimates[self._dimension] = (Expr(min), Expr(extent))
        return self

    def dim(self, dimension: int) -> "Dimension":
        """Another dimension of the same image, so that calls can be chained."""
        return self._image.dim(dimension)


class OutputImageParam:
    """The shape of a buffer given at run time. As in Halide, x must be dense until `set_stride` says otherwise."""

    def __init__(self, type: Type | None = None, dimensions: int = 0, name: str = "", role: Any = "output") -> None:
        self._declared: ir.ImageSymbol | None = None
        self._memory = MemoryType.Auto
        self._constraints: dict[tuple[str, int], Constraint] = {}
        self._estimates: dict[int, tuple[Expr, Expr]] = {}
        if type is not None:
            self._declared = linked(ir.ImageSymbol(name, user_line(), scalar_of(type), dimensions, role), self)
        self._alignment = type.bytes() if type else 1
        if dimensions:
            self.dim(0).set_stride(1)

    @property
    def _symbol(self) -> ir.ImageSymbol:
        if self._declared is None:
            raise misuse(f"This {type(self).__name__} is undefined: it was made without a type.")
        return self._declared

    def _argument_estimates(self) -> ArgumentEstimates:
        return ArgumentEstimates(
            buffer_estimates=[Range(*self._estimates.get(d, ())) for d in range(self.dimensions())]
        )

    def parameter(self) -> "Parameter":
        """This image as a Parameter."""
        from refhalide.lang.inputs.parameter import Parameter

        return Parameter(self if self.defined() else None)

    def name(self) -> str:
        """The name of the image."""
        return self._symbol.name

    def type(self) -> Type:
        """The type of its elements."""
        return public_type(self._symbol.type)

    def defined(self) -> bool:
        """Whether it was made with a type."""
        return self._declared is not None

    def dimensions(self) -> int:
        """The number of its dimensions."""
        return self._symbol.dimensions

    def dim(self, dimension: int) -> Dimension:
        """One dimension, to read or to constrain."""
        return Dimension(self, dimension)

    def width(self) -> Expr:
        """The extent of dimension 0."""
        return self.dim(0).extent()

    def height(self) -> Expr:
        """The extent of dimension 1."""
        return self.dim(1).extent()

    def channels(self) -> Expr:
        """The extent of dimension 2."""
        return self.dim(2).extent()

    def left(self) -> Expr:
        """The first coordinate of dimension 0."""
        return self.dim(0).min()

    def right(self) -> Expr:
        """The last coordinate of dimension 0."""
        return self.dim(0).max()

    def top(self) -> Expr:
        """The first coordinate of dimension 1."""
        return self.dim(1).min()

    def bottom(self) -> Expr:
        """The last coordinate of dimension 1."""
        return self.dim(1).max()

    def set_estimates(self, estimates: Any) -> Self:
        """Tells an autoscheduler the likely (min, extent) of each dimension."""
        for dimension, (low, extent) in enumerate(estimates):
            self.dim(dimension).set_estimate(low, extent)
        return self

    def host_alignment(self) -> int:
        """The alignment that is promised for its address, in bytes."""
        return self._alignment

    def set_host_alignment(self, alignment: int) -> Self:
        """Promises that its address is a multiple of `alignment` bytes."""
        self._alignment = alignment
        return self

    def store_in(self, memory_type: MemoryType) -> Self:
        """Records its kind of memory, which has no effect here."""
        self._memory = memory_type
        return self

    def __repr__(self) -> str:
        kind = type(self).__name__
        if not self.defined():
            return f"<halide.{kind} {kind}()>"
        return f"<halide.{kind} '{self.name()}', dims: {self.dimensions()}, type: {self.type()}>"


class InputImage(OutputImageParam):
    """An ImageParam without its directives, which make Funcs."""

    def __init__(self, type_: Type | None, dimensions: int, name: str) -> None:
        super().__init__(type_, dimensions, name, "input")
        # A list, so that a copy of the pipeline under another schedule can share it.
        self._bound: list[Buffer] = []
        self._wrappers: list[Wrapper] = []
        self._traced = False
        self._banking = Banking()

    @property
    def _buffer(self) -> Buffer | None:
        return self._bound[0] if self._bound else None

    def set(self, buffer: Any) -> None:
        """Binds it to a Buffer or an array for later runs. The memory is shared."""
        buffer = as_buffer(buffer)
        if buffer._type is not self._symbol.type:
            raise misuse(
                f"The input {self.name()} is {self.type()}, and was given a buffer of {buffer.type()}. "
                f"Convert the data, or declare the ImageParam with that type."
            )
        self._bound[:] = [buffer]

    def get(self) -> Buffer:
        """The Buffer that it is bound to, or an undefined one."""
        return self._buffer or Buffer()

    def reset(self) -> None:
        """Unbinds it."""
        self._bound.clear()

    def __getitem__(self, key: Any) -> Expr:
        point = coordinates(self.name(), key, self.dimensions())
        return Expr(ir.Load(self._symbol.type, point, self._symbol, user_line()))

    def trace_loads(self) -> None:
        """Has each load from this image reported."""
        self._traced = True
