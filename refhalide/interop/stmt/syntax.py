"""A printed statement as a tree. A `let` or an allocation lasts to the end of its block."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from refhalide.ir.types import I32, ScalarType

# The first lane's index is the second number, modulo the first.
Alignment = tuple[int, int]


@dataclass(eq=False, slots=True)
class Literal:
    """A string has no type."""

    value: Any
    type: ScalarType | None


@dataclass(eq=False, slots=True)
class Name:
    name: str


@dataclass(eq=False, slots=True)
class Call:
    """An operator, an intrinsic, a function of the runtime, or a read of a Func whose storage is not yet flat.

    `type` and `lanes` are as printed, and only some calls print them. A pointer has no type.
    """

    name: str
    args: Sequence["Expr"]
    type: ScalarType | None = I32
    lanes: int = 1


@dataclass(eq=False, slots=True)
class Load:
    name: str
    index: "Expr"
    alignment: Alignment | None
    predicate: "Expr | None" = None


@dataclass(eq=False, slots=True)
class LetIn:
    name: str
    value: "Expr"
    body: "Expr"


Expr = Literal | Name | Call | Load | LetIn


@dataclass(eq=False)
class Stmt:
    """`line` counts from 0."""

    line: int


Block = Sequence[Stmt]


@dataclass(eq=False)
class Let(Stmt):
    name: str
    value: Expr


@dataclass(eq=False)
class Assert(Stmt):
    condition: Expr
    error: Expr


@dataclass(eq=False)
class Evaluate(Stmt):
    value: Expr


@dataclass(eq=False)
class Store(Stmt):
    """`site` is a Load, or a Call with coordinates. Only the latter can have several values."""

    site: Load | Call
    values: Sequence[Expr]
    predicate: Expr | None


@dataclass(eq=False)
class Allocate(Stmt):
    """With a `pointer`, it names memory that the runtime made."""

    name: str
    type: ScalarType | None
    extents: Sequence[Expr]
    condition: Expr | None
    pointer: Expr | None


@dataclass(eq=False)
class Free(Stmt):
    name: str


@dataclass(eq=False)
class Nested(Stmt):
    body: Block


@dataclass(eq=False)
class Realize(Nested):
    """`bounds` has a min and an extent for each dimension."""

    name: str
    bounds: Sequence[tuple[Expr, Expr]]


@dataclass(eq=False)
class Marked(Nested):
    """`produce`, `consume`, `hoisted_storage` or `atomic`."""

    mark: str
    name: str


@dataclass(eq=False)
class For(Nested):
    kind: str
    device: str
    name: str
    min: Expr
    extent: Expr


@dataclass(eq=False)
class Acquire(Nested):
    semaphore: Expr
    count: Expr


@dataclass(eq=False)
class If(Stmt):
    condition: Expr
    then: Block
    otherwise: Block


@dataclass(eq=False)
class Fork(Stmt):
    tasks: Sequence[Block]


@dataclass(frozen=True, eq=False)
class Statement:
    """A whole pipeline. `words` has every name that occurs in its text."""

    body: Block
    lines: Sequence[str]
    words: frozenset[str]


def parts_of(root: Expr) -> Iterator[Expr]:
    """The expression, and all inside it."""
    pending = [root]
    while pending:
        yield (node := pending.pop())
        if isinstance(node, Call):
            pending += node.args
        elif isinstance(node, Load):
            pending += [node.index, node.predicate] if node.predicate else [node.index]
        elif isinstance(node, LetIn):
            pending += [node.value, node.body]


def fields_of(statement: Stmt) -> Iterator[Stmt | Expr]:
    """The statements and the expressions directly inside it."""
    pending = list(vars(statement).values())
    while pending:
        if isinstance(each := pending.pop(), list | tuple):
            pending += each
        elif isinstance(each, Stmt | Expr):
            yield each
