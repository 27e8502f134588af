"""Skipping stages: a Func is not computed where nothing uses its values.

produce f: ...                        produce f:
consume f:                              if 0 < k: ...
  g(x) = select(0 < k, f(x), 0)       consume f: ...
"""

from collections.abc import Mapping, Sequence

from refhalide.ir.schedule import LoopKind
from refhalide.lower import statements as st
from refhalide.lower.graph import Target
from refhalide.lower.stages import Stages
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.terms import FALSE, TRUE, ZERO, Term, walk

# The condition under which some statements use each Func's values.
Wanted = Mapping[Target, Term]


def skip_stages(body: st.Block, stages: Stages) -> st.Block:
    return _block(body, (), {})[0]


def _block(body: st.Block, around: tuple[st.Statement, ...], following: Wanted) -> tuple[st.Block, Wanted]:
    """Last to first, since a production's consumers follow it. `following` is what they want of an outer one."""
    result: list[st.Statement] = []
    wanted: Wanted = {}
    for statement in reversed(body):
        changed, more = _statement(statement, around, wanted or following)
        result.insert(0, changed)
        wanted = _either(more, wanted)
    return body if result == list(body) else result, wanted


def _statement(statement: st.Statement, around: tuple[st.Statement, ...], later: Wanted) -> tuple[st.Statement, Wanted]:
    match statement:
        case st.Store():
            return statement, _of_store(statement)
        case st.If():
            then, wanted = _block(statement.then, around, {})
            otherwise, others = _block(statement.otherwise, around, {})
            wanted = _only_if(statement.condition, wanted)
            wanted = _either(wanted, _only_if(alg.negation(statement.condition), others)) if others else wanted
            return st.inside(statement, lambda block: then if block is statement.then else otherwise), wanted
        case st.For() | st.Realize() | st.Produce() | st.Consume():
            is_in_a_group = isinstance(statement, st.Produce) and statement.function.symbol is not statement.group[-1]
            body, wanted = _block(statement.body, (*around, statement), later if is_in_a_group else {})
            if isinstance(statement, st.For):
                wanted = {target: somewhere(when, statement.var) for target, when in wanted.items()}
            elif isinstance(statement, st.Realize):
                wanted = {target: when for target, when in wanted.items() if target is not statement.function.symbol}
            elif isinstance(statement, st.Produce) and not is_in_a_group:
                members = [*(each for each in around if _is_of_group(each, statement)), statement]
                condition = alg.either(*[_is_needed(each, around, later) for each in members])  # type: ignore[arg-type]
                body, wanted = st.when(condition, body), _only_if(condition, wanted)
            return st.inside(statement, lambda _: body), wanted
    return statement, {}


def _is_of_group(statement: st.Statement, production: st.Produce) -> bool:
    return isinstance(statement, st.Produce) and statement.function.symbol in production.group


def _is_needed(production: st.Produce, around: Sequence[st.Statement], later: Wanted) -> Term:
    """Values in outer storage may be wanted by a later iteration, and the lanes of a vector go together."""
    function = production.function
    storage = [at for at, each in enumerate(around) if isinstance(each, st.Realize) and each.function is function]
    is_output = not storage
    wanted = TRUE if is_output or function.schedule.memoized else later.get(function.symbol, FALSE)
    if not wanted.free:
        return wanted
    for position, loop in enumerate(around):
        if isinstance(loop, st.For) and (position > storage[-1] or loop.loop.kind is LoopKind.VECTORIZED):
            wanted = somewhere(wanted, loop.var)
    # A window that slides inside this Func's loops needs it to run in every iteration.
    for inner in st.within(production.body):
        for slide in (
            inner.slides if isinstance(inner, st.Produce) and inner.function.symbol not in production.group else ()
        ):
            wanted = somewhere(wanted, slide.var)
    return wanted


def _of_store(store: st.Store) -> Wanted:
    at_point = alg.Substitution(store.point)
    is_new = alg.both(*[alg.le(tail.stores_new, ZERO) for tail in store.tails if tail.stores_new])
    return {target: alg.both(is_new, at_point(when)) for target, when in store.stage.wanted.items()}


def _either(a: Wanted, b: Wanted) -> Wanted:
    return {**a, **{target: alg.either(a.get(target, FALSE), when) for target, when in b.items()}} if b else a


def _only_if(condition: Term, wanted: Wanted) -> Wanted:
    return wanted if condition is TRUE else {target: alg.both(condition, when) for target, when in wanted.items()}


def somewhere(condition: Term, var: Term) -> Term:
    """A condition without `var` that holds if `condition` does for any value of it."""
    if var not in condition.free:
        return condition
    relaxed: dict[Term, Term] = {}
    for term in walk([condition]):
        if var in term.free and term.op in ("and", "or") and term.type.is_bool:
            relaxed[term] = alg.apply(term.op, term.type, tuple([relaxed[arg] for arg in term.args]))
        else:
            relaxed[term] = TRUE if var in term.free else term
    return relaxed[condition]
