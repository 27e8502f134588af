"""The file's expressions, before any name in them is resolved. The file repeats what was shared, and this shares it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from refhalide.interop.hlpipe import layout
from refhalide.interop.hlpipe.tables import Damaged, File, Table
from refhalide.ir.types import Kind, ScalarType, scalar_type
from refhalide.support.errors import HalideError, UnsupportedError
from refhalide.support.limits import MAX_EXPRESSION_DEPTH

_KINDS = dict(enumerate(layout.EXPRESSIONS.split()))
_IMMEDIATES = {"int": "q", "uint": "Q", "float": "d"}
_BINARY = ("add", "sub", "mul", "div", "mod", "min", "max", "eq", "ne", "lt", "le", "gt", "ge", "and", "or")
_OPERANDS = {**dict.fromkeys(_BINARY, "ab"), "not": "a", "select": "abc"}


@dataclass(frozen=True, eq=False, slots=True, repr=False)
class Term:
    """Two that are written alike are one object. `type` is None for a pointer, and where the operands decide it.

    `detail` is a number's value, the element that a call reads, or whether a variable belongs to an input or a buffer.
    """

    kind: str
    name: str = ""
    type: ScalarType | None = None
    detail: Any = None
    args: tuple["Term", ...] = ()


def walk(roots: Iterable[Term]) -> Iterator[Term]:
    """Each distinct term, before its operands."""
    seen = set[Term]()
    pending = list(roots)[::-1]
    while pending:
        if (term := pending.pop()) not in seen:
            seen.add(term)
            pending += term.args[::-1]
            yield term


def type_in(table: Table) -> ScalarType | None:
    code = table.choice("code", layout.TYPE_CODES)
    if table.number("lanes") != 1:
        raise UnsupportedError("It has a vector type, which is not supported.")
    return None if code == "handle" else scalar_type(Kind(code), table.number("bits", "B"))


class Terms:
    def __init__(self, file: File) -> None:
        self._file = file
        self._known: dict[tuple[Any, ...], Term] = {}
        self._lets: dict[str, Term | None] = {}
        self._depth = 0

    def optional(self, table: Table, field: str) -> Term | None:
        tag, at = table.union(field)
        return None if _KINDS.get(tag) in ("none", "undefined") else self._read(tag, at)

    def one(self, table: Table, field: str) -> Term:
        return self._read(*table.union(field))

    def each(self, table: Table, field: str) -> tuple[Term, ...]:
        return tuple([self._read(tag, at) for tag, at in table.unions(field)])

    def _read(self, tag: int, at: int) -> Term:
        if _KINDS.get(tag, "none") in ("none", "undefined") or not at:
            raise Damaged("an expression is missing")
        self._depth += 1
        if self._depth > MAX_EXPRESSION_DEPTH:
            raise HalideError(f"It nests deeper than the limit of {MAX_EXPRESSION_DEPTH:,}.")
        term = self._term(_KINDS[tag], at)
        self._depth -= 1
        return term

    def _made(self, *fields: Any) -> Term:
        if (term := self._known.get(fields)) is None:
            term = self._known[fields] = Term(*fields)
        return term

    def _term(self, kind: str, at: int) -> Term:
        file = self._file
        if kind in _OPERANDS:
            table = Table(file, at, "Operator")
            return self._made(kind, "", None, None, tuple([self.one(table, each) for each in _OPERANDS[kind]]))
        if kind in _IMMEDIATES:
            table = Table(file, at, "Immediate")
            value = table.number("value", _IMMEDIATES[kind])
            # As text, so that -0.0 is not taken for 0.0.
            return self._made("number", repr(value), type_in(table.table("type", "Type")), value)
        match kind:
            case "string":
                return self._made(kind, Table(file, at, "Immediate").text("value"))
            case "cast" | "reinterpret":
                table = Table(file, at, "Conversion")
                return self._made(kind, "", type_in(table.table("type", "Type")), None, (self.one(table, "value"),))
            case "variable":
                return self._variable(Table(file, at, "Variable"))
            case "call":
                return self._call(Table(file, at, "Call"))
            case "let":
                return self._let(Table(file, at, "Let"))
        raise UnsupportedError(f"It has a {kind} expression, which belongs to Halide's lowered code.")

    def _variable(self, table: Table) -> Term:
        name = table.text("name")
        owner = "input" if table.text("input") else "buffer" if table.text("buffer") else None
        return self._lets.get(name) or self._made("variable", name, type_in(table.table("type", "Type")), owner)

    def _call(self, table: Table) -> Term:
        kind = table.choice("kind", layout.CALL_KINDS)
        name = table.text("name")
        detail = None
        if kind == "func":
            # It also has the Func's position, which is missing from some calls that an update makes to itself.
            detail = table.number("element")
        elif kind == "image":
            kind = "input" if table.text("input") else "buffer"
            name = table.text(kind)
        return self._made(kind, name, type_in(table.table("type", "Type")), detail, self.each(table, "args"))

    def _let(self, table: Table) -> Term:
        name = table.text("name")
        hidden, self._lets[name] = self._lets.get(name), self.one(table, "value")
        body = self.one(table, "body")
        self._lets[name] = hidden
        return body
