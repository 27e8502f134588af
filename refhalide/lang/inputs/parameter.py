"""Parameter: one interface to a Param or an image. It is how a caller gives inputs to `deserialize_pipeline`."""

from typing import Any

from refhalide.ir.expr import Const
from refhalide.ir.schedule import MemoryType
from refhalide.lang.context import misuse
from refhalide.lang.expressions.expr import Expr
from refhalide.lang.expressions.types import Type
from refhalide.lang.inputs.buffer import Buffer
from refhalide.lang.inputs.params import ArgumentEstimates, InputImage, OutputImageParam, Param, declared_name
from refhalide.lang.unsupported import INTERNAL, refused


class Parameter:
    """`Parameter(type, is_buffer, dimensions, name)`, or the `parameter()` of a Param or an image."""

    def __init__(self, p: Any = None, is_buffer: bool = False, dimensions: int = 0, name: str = "") -> None:
        if isinstance(p, Type):
            p = InputImage(p, dimensions, declared_name(name)) if is_buffer else Param(p, name)
        if not isinstance(p, Parameter | Param | OutputImageParam | None):
            raise TypeError(f"Cannot make a Parameter from {type(p).__name__}.")
        self._handle: Param | OutputImageParam | None = p._handle if isinstance(p, Parameter) else p

    def _defined(self) -> Param | OutputImageParam:
        if self._handle is None:
            raise misuse("This Parameter is undefined.")
        return self._handle

    def _scalar(self) -> Param:
        if not isinstance(handle := self._defined(), Param):
            raise misuse(f"The Parameter {self.name()} is a buffer, and this call is for scalars.")
        return handle

    def _image(self) -> OutputImageParam:
        if isinstance(handle := self._defined(), Param):
            raise misuse(f"The Parameter {self.name()} is a scalar, and this call is for buffers.")
        return handle

    def _input(self) -> InputImage:
        if not isinstance(image := self._image(), InputImage):
            raise misuse(f"The Parameter {self.name()} is an output, which is given its buffer by realize.")
        return image

    def defined(self) -> bool:
        """Whether it stands for a Param or an image."""
        return self._handle is not None

    def same_as(self, other: "Parameter") -> bool:
        """Whether the two stand for one Param or image."""
        return self._handle is other._handle

    def name(self) -> str:
        """The name of its Param or image."""
        return self._defined().name()

    def type(self) -> Type:
        """The type of the scalar, or of the image's elements."""
        return self._defined().type()

    def is_buffer(self) -> bool:
        """Whether it is an image."""
        return not isinstance(self._defined(), Param)

    def dimensions(self) -> int:
        """The number of the image's dimensions, or 0 for a scalar."""
        return self._image().dimensions() if self.is_buffer() else 0

    def get_argument_estimates(self) -> ArgumentEstimates:
        """Its limits and estimates."""
        return self._defined()._argument_estimates()

    def scalar(self) -> Any:
        """The scalar's value, as a Python number."""
        value = self._scalar()._value
        if value is None:
            raise misuse(f"The Parameter {self.name()} has no value.")
        return bool(value) if self.type().is_bool() else value

    def scalar_expr(self) -> Expr:
        """The scalar's value as a constant, or an undefined Expr."""
        param = self._scalar()
        return Expr(None if param._value is None else Const(param._symbol.type, param._value))

    def set_scalar(self, value: Any) -> None:
        """Gives the scalar its value."""
        self._scalar().set(value)

    def min_value(self) -> Expr:
        """The scalar's lower limit, or an undefined Expr."""
        return self._scalar().min_value()

    def set_min_value(self, expr: Any) -> None:
        """Sets the scalar's lower limit."""
        self._scalar().set_min_value(expr)

    def max_value(self) -> Expr:
        """The scalar's upper limit, or an undefined Expr."""
        return self._scalar().max_value()

    def set_max_value(self, expr: Any) -> None:
        """Sets the scalar's upper limit."""
        self._scalar().set_max_value(expr)

    def estimate(self) -> Expr:
        """The scalar's estimate, or an undefined Expr."""
        return self._scalar()._estimate_expr()

    def set_estimate(self, expr: Any) -> None:
        """Tells an autoscheduler the scalar's likely value."""
        self._scalar().set_estimate(expr)

    def buffer(self) -> Buffer:
        """The Buffer that the input is bound to, or an undefined one."""
        return self._input().get()

    def set_buffer(self, buffer: Any) -> None:
        """Binds the input to a Buffer or an array."""
        self._input().set(buffer)

    def _constraint(self, field: str, dim: int) -> Expr:
        self._image().dim(dim)
        constraint = self._image()._constraints.get((field, dim))
        return Expr(constraint and constraint.value)

    def min_constraint(self, dim: int) -> Expr:
        """The min that `dim` must have, or an undefined Expr."""
        return self._constraint("min", dim)

    def extent_constraint(self, dim: int) -> Expr:
        """The extent that `dim` must have, or an undefined Expr."""
        return self._constraint("extent", dim)

    def stride_constraint(self, dim: int) -> Expr:
        """The stride that `dim` must have, or an undefined Expr."""
        return self._constraint("stride", dim)

    def set_min_constraint(self, dim: int, expr: Any) -> None:
        """Requires this min of `dim`."""
        self._image().dim(dim).set_min(expr)

    def set_extent_constraint(self, dim: int, expr: Any) -> None:
        """Requires this extent of `dim`."""
        self._image().dim(dim).set_extent(expr)

    def set_stride_constraint(self, dim: int, expr: Any) -> None:
        """Requires this stride of `dim`."""
        self._image().dim(dim).set_stride(expr)

    def _estimates(self, dim: int) -> tuple[Expr, Expr]:
        self._image().dim(dim)
        return self._image()._estimates.get(dim, (Expr(), Expr()))

    def min_constraint_estimate(self, dim: int) -> Expr:
        """The estimated min of `dim`, or an undefined Expr."""
        return self._estimates(dim)[0]

    def extent_constraint_estimate(self, dim: int) -> Expr:
        """The estimated extent of `dim`, or an undefined Expr."""
        return self._estimates(dim)[1]

    def set_min_constraint_estimate(self, dim: int, expr: Any) -> None:
        """Tells an autoscheduler the likely min of `dim`."""
        self._image().dim(dim).set_estimate(expr, self.extent_constraint_estimate(dim))

    def set_extent_constraint_estimate(self, dim: int, expr: Any) -> None:
        """Tells an autoscheduler the likely extent of `dim`."""
        self._image().dim(dim).set_estimate(self.min_constraint_estimate(dim), expr)

    def host_alignment(self) -> int:
        """The alignment that is promised for the image's address, in bytes."""
        return self._image().host_alignment()

    def set_host_alignment(self, bytes: int) -> None:
        """Promises that the image's address is a multiple of `bytes`."""
        self._image().set_host_alignment(bytes)

    def memory_type(self) -> MemoryType:
        """The kind of memory that `store_in` chose."""
        return self._image()._memory

    def store_in(self, memory_type: MemoryType) -> None:
        """Records the image's kind of memory, which has no effect here."""
        self._image().store_in(memory_type)

    buffer_constraints = refused("buffer_constraints", INTERNAL)
    default_value = refused("default_value", INTERNAL)
    set_default_value = refused("set_default_value", INTERNAL)

    def __repr__(self) -> str:
        if not self.defined():
            return "<undefined halide.Parameter>"
        return f"<halide.Parameter '{self.name()}' type {self.type()}>"
