"""The meaning of the names that are in scope at a statement."""

from collections.abc import Iterable, Mapping

from refhalide.lower.statements import Region
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.terms import Term


class Definitions:
    """Expands a term until it has no name of this scope or of an `outer` one. Nothing is expanded before it is used."""

    def __init__(self, meanings: Mapping[Term, Term], outer: "Definitions | None" = None) -> None:
        self._meanings = meanings
        self._own = frozenset(meanings)
        self._outer = outer
        self._done: dict[Term, Term] = {}

    def __call__(self, term: Term) -> Term:
        if term.free.isdisjoint(self._own):
            return self._outer(term) if self._outer and term.free else term
        if term not in self._done:
            if term in self._meanings:
                self._done[term] = self(self._meanings[term])
            else:
                self._done[term] = alg.apply(term.op, term.type, tuple([self(arg) for arg in term.args]), term.data)
        return self._done[term]


def meanings_of(regions: Iterable[Region]) -> dict[Term, Term]:
    return {
        name: end
        for region in regions
        for names, span in zip(region.names, region.box, strict=True)
        for name, end in zip(names, span, strict=True)
    }
