"""One stage of a Func: its pure definition, or one update."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from refhalide.ir.expr import Call, Domain, FuncSymbol, Node, ReductionRange, expanded, is_composite, postorder
from refhalide.support.source import SourceLine


@dataclass(frozen=True, eq=False)
class Definition:
    """`f[args] = values`, at each point of `domain` where `predicate` holds."""

    args: tuple[Node, ...]
    values: tuple[Node, ...]
    source: SourceLine | None
    domain: Domain | None = None
    predicate: Node | None = None

    @property
    def ranges(self) -> tuple[ReductionRange, ...]:
        return self.domain.ranges if self.domain else ()

    @property
    def roots(self) -> tuple[Node, ...]:
        """What is evaluated at each point."""
        return (*self.args, *self.values, *([self.predicate] if self.predicate else []))

    def with_roots(self, roots: Sequence[Node]) -> "Definition":
        rank = len(self.args)
        values = tuple(roots[rank : rank + len(self.values)])
        return replace(self, args=tuple(roots[:rank]), values=values, predicate=self.predicate and roots[-1])

    @property
    def expanded(self) -> "Definition":
        """As Halide's compiler sees it, with no composite operator."""
        return self.with_roots(expanded(self.roots)) if any(map(is_composite, self.nodes)) else self

    @cached_property
    def nodes(self) -> list[Node]:
        return postorder([*self.roots, *(end for r in self.ranges for end in (r.min, r.extent))])


def callees(definitions: Iterable[Definition]) -> list[FuncSymbol]:
    return list(dict.fromkeys(n.func for definition in definitions for n in definition.nodes if isinstance(n, Call)))


def reachable(funcs: Mapping[FuncSymbol, Sequence[Definition]], roots: Iterable[FuncSymbol]) -> set[FuncSymbol]:
    found, pending = set(roots), list(roots)
    while pending:
        fresh = set(callees(funcs[pending.pop()])) - found
        found |= fresh
        pending += fresh
    return found


def nodes_in(funcs: Mapping[FuncSymbol, Sequence[Definition]]) -> list[Node]:
    """Of every definition of every Func."""
    return [node for definitions in funcs.values() for definition in definitions for node in definition.nodes]
