"""Expressions, as a DAG. Nodes compare by identity, and every walk visits each distinct node once."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

from refhalide.ir.operators import COMPOSITES
from refhalide.ir.types import I32, Scalar, ScalarType
from refhalide.support.source import SourceLine


@dataclass(frozen=True, eq=False)
class Symbol:
    """The identity of something a program names."""

    name: str
    source: SourceLine | None

    @property
    def label(self) -> str:
        """The name without the `$N` that keeps it unique in the process."""
        return re.sub(r"\$\d+", "", self.name)


@dataclass(frozen=True, eq=False)
class FuncSymbol(Symbol):
    pass


@dataclass(frozen=True, eq=False)
class ParamSymbol(Symbol):
    type: ScalarType


@dataclass(frozen=True, eq=False)
class ImageSymbol(Symbol):
    """An ImageParam, a Buffer embedded in a definition, or the buffer that an output is written to."""

    type: ScalarType
    dimensions: int
    role: Literal["input", "embedded", "output"]


class Node:
    __slots__ = ()
    type: ScalarType
    args: "tuple[Node, ...]"


class Leaf(Node):
    __slots__ = ()
    args: "ClassVar[tuple[Node, ...]]" = ()  # type: ignore[misc]


class IndexLeaf(Leaf):
    __slots__ = ()
    type: ClassVar[ScalarType] = I32  # type: ignore[misc]


@dataclass(frozen=True, eq=False, slots=True)
class Const(Leaf):
    type: ScalarType
    value: Scalar


@dataclass(frozen=True, eq=False, slots=True)
class Var(IndexLeaf):
    """A pure variable. Two with the same name are the same variable."""

    name: str


@dataclass(frozen=True, eq=False, slots=True)
class ReductionRange:
    name: str
    min: Node
    extent: Node


@dataclass(frozen=True, eq=False)
class Domain(Symbol):
    """A reduction domain, innermost variable first."""

    ranges: tuple[ReductionRange, ...]


@dataclass(frozen=True, eq=False, slots=True)
class ReductionVar(IndexLeaf):
    name: str
    domain: Domain


@dataclass(frozen=True, eq=False, slots=True)
class ParamValue(Leaf):
    type: ScalarType
    param: ParamSymbol


Field = Literal["min", "extent", "stride"]


@dataclass(frozen=True, eq=False, slots=True)
class BufferField(IndexLeaf):
    image: ImageSymbol
    field: Field
    dimension: int


@dataclass(frozen=True, eq=False, slots=True, repr=False)
class Call(Node):
    """Element `index` of a Func's value at the point `args`."""

    type: ScalarType
    args: tuple[Node, ...]
    func: FuncSymbol
    index: int
    source: SourceLine | None


@dataclass(frozen=True, eq=False, slots=True, repr=False)
class Load(Node):
    type: ScalarType
    args: tuple[Node, ...]
    image: ImageSymbol
    source: SourceLine | None


@dataclass(frozen=True, eq=False, slots=True, repr=False)
class Op(Node):
    """An operator of the table in `operators`. The front end has already matched the operand types.

    The `text` of `print` and `require` is the message, with None where the next shown value goes.
    """

    type: ScalarType
    args: tuple[Node, ...]
    name: str
    source: SourceLine | None = None
    text: tuple[str | None, ...] = ()


def postorder(roots: Iterable[Node]) -> list[Node]:
    """Every distinct node, operands before their users and left before right."""
    order: list[Node] = []
    seen: set[Node] = set()
    stack = [(root, False) for root in reversed(list(roots))]
    while stack:
        node, expanded = stack.pop()
        if expanded:
            order.append(node)
        elif node not in seen:
            seen.add(node)
            stack.append((node, True))
            stack.extend([(arg, False) for arg in reversed(node.args)])
    return order


def rewrite(roots: Sequence[Node], rule: Callable[[Node], Node]) -> tuple[Node, ...]:
    """Applies `rule` to each node once its operands are rewritten. Sharing is kept."""
    done: dict[Node, Node] = {}
    for node in postorder(roots):
        args = tuple([done[arg] for arg in node.args])
        changed = args != node.args and isinstance(node, Call | Load | Op)
        done[node] = rule(replace(node, args=args) if changed else node)  # type: ignore[type-var]
    return tuple(done[root] for root in roots)


def expanded(roots: Sequence[Node]) -> tuple[Node, ...]:
    """With each composite operator replaced by the front end's expansion of it."""
    return rewrite(roots, lambda node: node.args[0] if is_composite(node) else node)


def is_composite(node: Node) -> bool:
    return isinstance(node, Op) and node.name in COMPOSITES


def value_numbers(roots: Iterable[Node]) -> dict[Node, int]:
    """A number for each node, equal exactly for nodes that are written the same."""
    numbers: dict[Node, int] = {}
    known: dict[tuple[Any, ...], int] = {}
    for node in postorder(roots):
        details = [getattr(node, name) for name in node.__slots__ if name not in ("args", "source")]  # type: ignore[var-annotated]
        numbers[node] = known.setdefault((type(node), *details, *[numbers[arg] for arg in node.args]), len(known))
    return numbers
