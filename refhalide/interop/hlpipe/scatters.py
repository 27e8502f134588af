"""`scatter` and `gather`: an update that loads several values, and then stores several.

Our updates store one point at a step. So such a Func becomes a copy of a wider one, with one more dimension. Plane 0 of
that has its values. An update first puts each value aside in a further plane, and then moves each to its site.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

from refhalide.interop.hlpipe.definitions import Written, domain_of
from refhalide.interop.hlpipe.expressions import Scope, Translator
from refhalide.interop.hlpipe.tables import Damaged
from refhalide.interop.hlpipe.terms import Term, walk
from refhalide.lang.expressions.coercion import as_node
from refhalide.lang.expressions.expr import Expr
from refhalide.lang.expressions.special import mux, select
from refhalide.lang.expressions.variables import Var
from refhalide.lang.functions.func import Func
from refhalide.support.errors import UnsupportedError

_PACKET = "scatter_gather"


def packets(roots: Iterable[Term]) -> Iterator[Term]:
    """Each scatter or gather."""
    return (term for term in walk(roots) if term.kind == "intrinsic" and term.name == _PACKET)


class _Wider:
    """A scope in which the Func's reads of itself are of plane 0."""

    def __init__(self, scope: Scope, name: str, wide: Func) -> None:
        self._scope, self._name, self._wide = scope, name, wide

    def resolve(self, term: Term, args: list[Expr]) -> Any:
        if (term.kind, term.name) == ("func", self._name):
            return list(self._wide[[*args, 0]])[term.detail]
        return self._scope.resolve(term, args)

    def extern_call(self, term: Term, variables: Any) -> Expr:
        return self._scope.extern_call(term, variables)


def define_with_scatters(func: Func, name: str, args: list[str], stages: Sequence[Written], scope: Scope) -> None:
    """`name` is the Func's in the file."""
    wide, plane = Func(f"{func.name()}_with_planes"), Var("scatter_plane")
    scope = _Wider(scope, name, wide)
    pure = {each: Var(each) for each in args}
    wide[[*pure.values(), plane]] = tuple(map(Translator(scope, pure), stages[0].values))
    for written in stages[1:]:
        if list(packets(written.roots)) and any(each.name == name for each in walk(written.args)):
            raise UnsupportedError(f"{name} scatters to sites that it reads from itself, which is not supported.")
        _update(wide, name, args, written, scope)
    func[list(pure.values())] = tuple(wide[[*pure.values(), 0]])


def _conjuncts(term: Term | None) -> list[Term]:
    if term is None:
        return []
    return [part for each in term.args for part in _conjuncts(each)] if term.kind == "and" else [term]


def _update(wide: Func, name: str, args: list[str], written: Written, scope: Scope) -> None:
    counts = {len(each.args) for each in packets(written.roots)} or {1}
    if len(counts) > 1 or 0 in counts:
        raise Damaged("the scatters and gathers of an update differ in length")
    [count] = counts
    # A condition on the Func's own values could change between the moves, so it decides what is put aside.
    conditions = _conjuncts(written.predicate)
    changing = [each for each in conditions if any(term.name == name for term in walk([each]))]
    steady = [each for each in conditions if each not in changing]
    predicate = reduce(lambda a, b: Term("and", args=(a, b)), steady) if steady else None
    domain, variables = domain_of(args, replace(written, predicate=predicate), scope, 2 * count)
    assert domain
    lanes = [Translator(scope, variables, lane=lane) for lane in range(count)]
    step = Expr(domain[0])
    is_put_aside, lane = step < count, step % count

    def of_this_lane(term: Term) -> Expr:
        return mux(lane, [translate(term) for translate in lanes]) if any(packets([term])) else lanes[0](term)

    site = list(map(of_this_lane, written.args))
    kept = list(wide[[*site, 1 + lane]])
    values = list(map(of_this_lane, written.values))
    for condition in map(lanes[0], changing):
        values = [select(condition, new, old) for new, old in zip(values, list(wide[[*site, 0]]), strict=True)]
    values = [select(is_put_aside, new, old) for new, old in zip(values, kept, strict=True)]
    point = [*site, select(is_put_aside, 1 + lane, 0)]
    wide._record.define(list(map(as_node, point)), list(map(as_node, values)), domain._domain)
