"""The expressions of a loop nest. Equal terms are one object, so sharing is found for free and `is` compares them."""

import itertools
import zlib
from collections.abc import Iterable
from functools import lru_cache
from typing import Any
from weakref import WeakValueDictionary

from refhalide.ir.operators import EFFECTS
from refhalide.ir.types import BOOL, I32, Scalar, ScalarType

_NO_SYMBOLS: "frozenset[Term]" = frozenset()
_IMPURE = EFFECTS | {"undef"}
_UNKNOWN = _IMPURE | {"symbol", "param", "field", "load", "at_most"}


class Term:
    """`op` is an Op's name, or one of these, with this `data`:

    const: the value. symbol: its name. param: its ParamSymbol. field: (image, field, dimension).
    load: (Func or image, Tuple element). linear: (a coefficient for each operand, a constant).
    at_most: whether a guard, and not a mask, makes the promise that its first operand does not exceed the second.

    `free` holds the symbols in it. It `reads` if it depends on memory that the pipeline reads point by point, or has
    an effect. It is `exact` if its interval is itself once its symbols are fixed, and `is_constant` if it is made of
    constants alone.

    Terms are sorted by `order`: by depth, and then by a digest of how they are written. So a normal form or a proof
    does not depend on which term was made first.
    """

    __slots__ = (
        "__weakref__", "args", "data", "depth", "digest", "exact", "free", "is_constant", "op", "order", "reads",
        "type", "unknowns", "upper",
    )  # fmt: skip
    # Only for two terms that are written alike, as two symbols of one name are.
    _ties = itertools.count()

    def __init__(self, op: str, type_: ScalarType, args: "tuple[Term, ...]", data: Any, owner: str = "") -> None:
        self.op = op
        self.type = type_
        self.args = args
        self.data = data
        # What the algebra has worked out about it.
        self.upper: float | None = None
        self.unknowns: frozenset[Term] | None = None
        free = _NO_SYMBOLS
        reads = op in _IMPURE
        exact = op != "at_most"
        is_constant = op not in _UNKNOWN
        depth = 0
        digests = [_digest(op), type_.bits, _digest_of_data(op, data, owner)]
        for arg in args:
            if not arg.free <= free:
                free = arg.free | free
            reads = reads or arg.reads
            exact = exact and arg.exact
            is_constant = is_constant and arg.is_constant
            depth = arg.depth + 1 if arg.depth >= depth else depth
            digests.append(arg.digest)
        self.free: frozenset[Term] = frozenset([self]) if op == "symbol" else free
        self.reads: bool = reads or (op == "load" and (bool(free) or not hasattr(data[0], "role")))
        self.exact: bool = exact and not self.reads
        self.is_constant: bool = is_constant
        self.depth: int = depth
        self.digest: int = hash(tuple(digests)) & 0xFFFFFFFF
        self.order: int = (depth << 32 | self.digest) << 48 | next(self._ties)


@lru_cache(maxsize=4096)
def _digest(text: str) -> int:
    """Python's own hash of text differs from run to run."""
    return zlib.crc32(text.encode(errors="replace"))


def _digest_of_data(op: str, data: Any, owner: str) -> int:
    if op == "linear" or data.__class__ is int:
        return hash(data)
    if op in ("symbol", "const"):
        return _digest(f"{owner}.{data}")
    if op == "param":
        return _digest(data.name)
    return _digest(f"{getattr(data[0], 'label', '')}{data[1:]}") if op in ("field", "load") else 0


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


def symbol(name: str, owner: str = "") -> Term:
    """A new integer variable, different from any other of the same name. `owner` only gives it its place in order."""
    return Term("symbol", I32, (), name, owner)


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
