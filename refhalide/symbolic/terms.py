"""The expressions of a loop nest. Equal terms are one object, so sharing is found for free and `is` compares them."""

import itertools
from collections.abc import Iterable
from typing import Any
from weakref import WeakValueDictionary

from refhalide.ir.operators import EFFECTS
from refhalide.ir.types import BOOL, I32, Scalar, ScalarType

_NO_SYMBOLS: "frozenset[Term]" = frozenset()


class Term:
    """`op` is an Op's name, or one of these, with this `data`:

    const: the value. symbol: its name. param: its ParamSymbol. field: (image, field, dimension).
    load: (Func or image, Tuple element). linear: (a coefficient for each operand, a constant).
    at_most: whether a guard, and not a mask, makes the promise that its first operand does not exceed the second.

    `free` holds the symbols in it. It `reads` if it depends on memory that the pipeline reads point by point, or has
    an effect. It is `exact` if its interval is itself once its symbols are fixed.
    """

    __slots__ = ("__weakref__", "args", "data", "exact", "free", "number", "op", "reads", "type", "unknowns", "upper")
    _numbers = itertools.count()

    def __init__(self, op: str, type_: ScalarType, args: "tuple[Term, ...]", data: Any) -> None:
        self.op, self.type, self.args, self.data = op, type_, args, data
        self.number = next(self._numbers)
        # What the algebra has worked out about it.
        self.upper: float | None = None
        self.unknowns: frozenset[Term] | None = None
        free, reads, exact = _NO_SYMBOLS, op in EFFECTS or op == "undef", op != "at_most"
        for arg in args:
            free = free if arg.free <= free else arg.free | free
            reads, exact = reads or arg.reads, exact and arg.exact
        self.free: frozenset[Term] = frozenset([self]) if op == "symbol" else free
        self.reads: bool = reads or (op == "load" and (bool(free) or not hasattr(data[0], "role")))
        self.exact: bool = exact and not self.reads


_terms: "WeakValueDictionary[tuple[Any, ...], Term]" = WeakValueDictionary()


def make(op: str, type_: ScalarType, args: tuple[Term, ...] = (), data: Any = None) -> Term:
    # By text, 0.0 and -0.0 differ and NaN equals itself.
    key = (op, type_, args, repr(data) if isinstance(data, float) else data)
    term = _terms.get(key)
    if term is None:
        term = _terms[key] = Term(op, type_, args, data)
    return term


def const(value: Scalar, type_: ScalarType = I32) -> Term:
    return make("const", type_, (), value)


def symbol(name: str) -> Term:
    """A new integer variable, different from any other of the same name."""
    return Term("symbol", I32, (), name)


ZERO, ONE, FALSE, TRUE = const(0), const(1), const(0, BOOL), const(1, BOOL)


def walk(roots: Iterable[Term]) -> list[Term]:
    """Every distinct term, operands first."""
    order: dict[Term, None] = {}

    def visit(term: Term) -> None:
        for arg in term.args:
            if arg not in order:
                visit(arg)
        order[term] = None

    for root in roots:
        visit(root)
    return list(order)
