"""`f[x, y]`: a call when it is read, and the left side of a definition when it is assigned to."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from refhalide.ir import expr as ir
from refhalide.lang.context import fresh_name, misuse, user_line
from refhalide.lang.definitions.record import FuncRecord
from refhalide.lang.expressions.coercion import as_node, constant
from refhalide.lang.expressions.expr import Expr, Operand, arithmetic
from refhalide.lang.expressions.special import elements
from refhalide.lang.expressions.types import Type
from refhalide.lang.expressions.variables import PLACEHOLDER, coordinates, implicit_index


@dataclass(frozen=True, eq=False)
class PendingUpdate:
    """`f[x] + value` before f has a definition. It means something only when assigned back to f."""

    ref: "FuncRef"
    operator: str
    values: list[ir.Node]

    def __add__(self, other: object) -> Any:
        raise TypeError(f"{self.ref._record.symbol.label} has no definition yet, so it takes one operator only.")


def _updating(name: str) -> Callable[["FuncRef", Any], Any]:
    def method(self: "FuncRef", other: Any) -> Any:
        record = self._record
        if not record.definitions:
            return PendingUpdate(self, name, [as_node(value) for value in elements(other)])
        if len(record.types) == 1:
            return Expr(arithmetic(name)(self, other))
        if len(elements(other)) != len(record.types):
            raise misuse(f"{record.symbol.label} is a Tuple of {len(record.types)}. Pick an element, as in f[x][0].")
        return tuple(Expr(arithmetic(name)(a, b)) for a, b in zip(self._elements(), elements(other), strict=True))

    return method


class FuncRef(Operand):
    """`f[x, y]`: the value of a Func at a point. Index it again for an element of a Tuple."""

    def __init__(self, record: FuncRecord, key: Any) -> None:
        self._record = record
        self._point = coordinates(record.symbol.label, key, record.rank)
        self._source = user_line()
        self._calls: list[ir.Node] = []

    def _elements(self) -> list[ir.Node]:
        record = self._record
        if not record.types:
            raise misuse(f"{record.symbol.label} is read before it has a definition.")
        if not self._calls:
            point = coordinates(record.symbol.label, self._point, record.rank)
            self._calls = [ir.Call(t, point, record.symbol, i, self._source) for i, t in enumerate(record.types)]
        return self._calls

    def _as_node(self) -> ir.Node:
        calls = self._elements()
        if len(calls) > 1:
            raise misuse(f"{self._record.symbol.label} is a Tuple of {len(calls)}. Pick an element, as in f[x][0].")
        return calls[0]

    __add__ = _updating("add")
    __sub__ = _updating("sub")
    __mul__ = _updating("mul")
    __truediv__ = _updating("div")

    def type(self) -> Type:
        """The type of its one value."""
        return Expr(self).type()

    def size(self) -> int:
        """The number of elements in its Tuple."""
        return len(self._elements())

    def __len__(self) -> int:
        return self.size()

    def __iter__(self) -> Iterator[Expr]:
        return map(Expr, self._elements())

    def __getitem__(self, index: int) -> "FuncTupleElementRef":
        if self.size() == 1 or not 0 <= index < self.size():
            raise misuse(f"{self._record.symbol.label} is not a Tuple with an element {index}.")
        return FuncTupleElementRef(self._elements()[index], index)

    def __setitem__(self, index: int, value: Any) -> None:
        """Updates one element of a Tuple."""
        values: list[ir.Node] = [ir.Op(type_, (), "undef") for type_ in self._record.types]
        values[index] = as_node(value)
        self._record.define(self._point, values)


class FuncTupleElementRef(Operand):
    """`f[x][0]`: one element of a Func's Tuple at a point."""

    def __init__(self, node: ir.Node, index: int) -> None:
        self._node, self._index = node, index

    def _as_node(self) -> ir.Node:
        return self._node

    def index(self) -> int:
        """Its position in the Tuple."""
        return self._index

    def type(self) -> Type:
        """The type of this element."""
        return Expr(self).type()


def assign(record: FuncRecord, key: Any, value: Any) -> None:
    point = coordinates(record.symbol.label, key, record.rank if record.definitions else None)
    if isinstance(value, PendingUpdate):
        _check_is_in_place(record, point, value.ref)
        _define_identity(record, point, value)
        read = FuncRef(record, value.ref._point)._elements()
        value = [arithmetic(value.operator)(a, b) for a, b in zip(read, value.values, strict=True)]
        point = coordinates(record.symbol.label, point, record.rank)
    record.define(point, [as_node(element) for element in elements(value)])


def _check_is_in_place(record: FuncRecord, point: tuple[ir.Node, ...], read: FuncRef) -> None:
    """Only `f[p] += v` and its kind may read f before its first definition."""
    numbers = ir.value_numbers([*point, *read._point])
    same_point = [numbers[node] for node in point] == [numbers[node] for node in read._point]
    if read._record is not record or record.definitions or not same_point:
        raise misuse(f"{read._record.symbol.label} is read before it has a definition.")


def _define_identity(record: FuncRecord, point: tuple[ir.Node, ...], pending: PendingUpdate) -> None:
    """The pure definition that an update of an undefined Func implies: 0 to add to, or 1 to multiply."""
    used = [node.name for node in ir.postorder(pending.values) if isinstance(node, ir.Var)]
    implicit = sorted({name for name in used if implicit_index(name) >= 0}, key=implicit_index)
    variables: list[ir.Node] = []
    for arg in point:
        name = arg.name if isinstance(arg, ir.Var) else fresh_name("v")
        variables += [ir.Var(each) for each in (implicit if name == PLACEHOLDER else [name])]
    start = 0 if pending.operator in ("add", "sub") else 1
    record.define(variables, [constant(value.type, start) for value in pending.values])
