"""The algorithm and the schedule as the user wrote them."""

import ast
import enum
import itertools
import linecache
import textwrap
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from refhalide.ir.expr import FuncSymbol, Node
from refhalide.ir.printing import show
from refhalide.ir.program import Program
from refhalide.ir.schedule import Directive, Level, LoopName, StageName
from refhalide.support.source import SourceLine
from refhalide.view.traces.events import Statement

# A statement's file, and its first and last lines.
_Span = tuple[str, int, int]
_MOST_LINES_BETWEEN = 12


class Sources:
    """A program's `algorithm` and `schedule` as statements: its own source, or printed where there is none."""

    def __init__(self, program: Program) -> None:
        defined: dict[_Span, list[str]] = {}
        scheduled: dict[_Span, list[str]] = {}
        unwritten: dict[str, list[str]] = {}
        for func, function in program.functions.items():
            for each in function.definitions:
                if span := _span_of(each.source):
                    defined.setdefault(span, []).append(program.names[func])
                else:
                    site, values = (", ".join(map(show, nodes)) for nodes in (each.args, each.values))
                    unwritten.setdefault(program.names[func], []).append(f"{func.label}[{site}] = {values}")
        chains: dict[tuple[str, str], str] = {}
        for directive in program.directives:
            name = program.names[directive.func]
            if span := _span_of(directive.source):
                scheduled.setdefault(span, []).append(name)
            else:
                key = name, _stage_text(name, directive)
                chains[key] = chains.get(key, "") + _call_text(directive)
        unwritten_calls = [Statement(stage + calls, (name,)) for (name, stage), calls in chains.items()]
        self._spans = [span for span in _with_those_between(defined) if span not in scheduled]
        # With no source to give an order, the output comes first, since boundary conditions are long.
        printed = [Statement(text, (name,)) for name, texts in reversed(unwritten.items()) for text in texts]
        self.algorithm = [*(_statement(span, defined.get(span, ())) for span in self._spans), *printed]
        self.schedule = [*(_statement(span, funcs) for span, funcs in scheduled.items()), *unwritten_calls]
        self._indices: dict[SourceLine | None, int | None] = {}

    def index_of(self, source: SourceLine | None) -> int | None:
        """The index in `algorithm` of the statement that holds this line, if any does."""
        if source not in self._indices:
            span = _span_of(source)
            self._indices[source] = self._spans.index(span) if span and span in self._spans else None
        return self._indices[source]


def _stage_text(name: str, directive: Directive) -> str:
    update = f".update({directive.stage - 1})" if directive.stage else ""
    return name + update + "".join(f".specialize({show(condition)})" for condition in directive.branch)


def _call_text(directive: Directive) -> str:
    named = [f"{keyword}={_argument_text(value)}" for keyword, value in directive.options.items()]
    return f".{directive.name}({', '.join([*map(_argument_text, directive.args), *named])})"


def _argument_text(value: Any) -> str:
    match value:
        case LoopName():
            return str(value)
        case tuple():
            return f"[{', '.join(map(_argument_text, value))}]"
        case enum.Enum():
            return value.name
        case Level(func=FuncSymbol() as func, var=var):
            return f"{func.label}, {var.replace('$', '.')}"
        case StageName():
            return value.target.label
        case Node():
            return show(value)
    return repr(value)


@lru_cache(maxsize=16)
def _simple_statements(text: str) -> list[tuple[int, int, bool]]:
    """The lines of each statement that holds no other, and whether it assigns."""
    try:
        nodes = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.stmt) and not hasattr(node, "body")]
    except (SyntaxError, ValueError):
        return []
    return sorted((n.lineno, n.end_lineno or n.lineno, isinstance(n, ast.Assign | ast.AugAssign)) for n in nodes)


def _statements_of(file: str) -> list[tuple[int, int, bool]]:
    return _simple_statements("".join(linecache.getlines(file)))


def _span_of(source: SourceLine | None) -> _Span | None:
    if source is None or not source.text:
        return None
    around = [(first, last) for first, last, _ in _statements_of(source.file) if first <= source.line <= last]
    return (source.file, *(around[0] if around else (source.line, source.line)))


def _with_those_between(spans: Iterable[_Span]) -> list[_Span]:
    """A definition often uses an Expr that was named just above it."""
    found = set(ordered := sorted(spans))
    for (file, _, end), (other, start, _) in itertools.pairwise(ordered):
        if file == other and start - end <= _MOST_LINES_BETWEEN:
            found |= {(file, a, b) for a, b, assigns in _statements_of(file) if assigns and end < a and b < start}
    return sorted(found)


def _statement(span: _Span, funcs: Iterable[str]) -> Statement:
    file, first, last = span
    text = textwrap.dedent("".join(linecache.getlines(file)[first - 1 : last]))
    return Statement(text.rstrip(), tuple(dict.fromkeys(funcs)))
