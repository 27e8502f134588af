"""Allocation bounds: each Realize gets the box that its body touches, tails and arms that are not chosen included.

Each loop keeps what one of its iterations touches, which folding, reuse buffers and the check of the inputs go by.
"""

import itertools
from dataclasses import replace

from refhalide.ir.schedule import LoopKind, MemoryType, TailStrategy
from refhalide.lower import statements as st
from refhalide.lower.accesses import Accesses
from refhalide.lower.bounds import is_within
from refhalide.lower.stages import Box, Stages
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.intervals import sweep, union
from refhalide.symbolic.terms import TRUE, Term


def infer_allocations(body: st.Block, stages: Stages) -> st.Block:
    return _block(body, None, stages)[0]


def accesses_of(body: st.Block, stages: Stages) -> Accesses:
    """Of statements that have been through this pass, and lie in no loop that matters to the caller."""
    return _block(body, None, stages)[1]


def _block(body: st.Block, var: Term | None, stages: Stages) -> tuple[st.Block, Accesses]:
    """`var` is that of the loop around it."""
    parts = [_statement(statement, var, stages) for statement in body]
    if len(parts) == 1 and not isinstance(parts[0][0], st.Prefetch):
        return [parts[0][0]], parts[0][1]
    accesses = Accesses()
    for _, more in parts:
        accesses.include(more)
    result = [_prefetch(each, accesses) if isinstance(each, st.Prefetch) else each for each, _ in parts]
    return [each for each in result if each], accesses


def _statement(statement: st.Statement, var: Term | None, stages: Stages) -> tuple[st.Statement, Accesses]:
    match statement:
        case st.For():
            if statement.touched_in_all:
                return statement, statement.touched_in_all
            body, touched = _block(statement.body, statement.var, stages)
            is_vector = statement.loop.kind is LoopKind.VECTORIZED
            in_all = touched.over(statement.var, (statement.min, statement.max), is_vector, stages)
            return replace(statement, body=body, touched=touched, touched_in_all=in_all), in_all
        case st.If():
            return _if(statement, var, stages)
        case st.Realize():
            body, accesses = _block(statement.body, var, stages)
            func = statement.function.symbol
            box = accesses.of(func)
            assert box is not None
            box, checks = _with_bounds(statement, box, stages)
            extents = tuple(alg.extent(*span) for span in box)
            return replace(statement, body=[*checks, *body], box=box, extents=extents), accesses.without(func)
        case st.Produce() | st.Consume():
            body, accesses = _block(statement.body, var, stages)
            return replace(statement, body=body), accesses
        case st.Store():
            return statement, _of_store(statement)
    return statement, Accesses()


def _with_bounds(realize: st.Realize, touched: Box, stages: Stages) -> tuple[Box, list[st.Check]]:
    """Registers take their size from `bound`, so what is touched must fit it. Other memory grows as needed."""
    function, checks = realize.function, []
    box = list(union(touched, realize.box) if realize.box else touched)
    for bound in function.schedule.bounds if function.schedule.memory is MemoryType.Register else ():
        if bound.extent:
            d = function.args.index(bound.var)
            low, high = touched[d]
            first = stages.inliner.fixed(bound.min) if bound.min else low
            box[d] = first, alg.last(first, stages.inliner.fixed(bound.extent))
            refusal = f"{function.symbol.label}.bound is refused: it gives {bound.var} the range ["
            pieces = refusal, first, ", ", box[d][1], "] in registers, and [", low, ", ", high, "] is touched."
            checks.append(st.check(is_within(touched[d], box[d]), bound.source, *pieces))
    return box, [each for each in checks if each.condition is not TRUE]


def _if(branch: st.If, var: Term | None, stages: Stages) -> tuple[st.Statement, Accesses]:
    then, accesses = _block(branch.then, var, stages)
    if branch.purpose is st.Purpose.SPECIALIZATION:
        otherwise, others = _block(branch.otherwise, var, stages)
        return replace(branch, then=then, otherwise=otherwise), accesses.chosen(branch.condition, others)
    if branch.purpose is st.Purpose.RANGE:
        accesses = accesses.guarded(branch.condition)
    if branch.purpose is st.Purpose.TAIL and var:
        for guard in alg.conjuncts(branch.condition):
            accesses = accesses.with_inputs_limited(var, guard)
    return replace(branch, then=then), accesses


def _of_store(store: st.Store) -> Accesses:
    stage = store.stage
    own = {} if stage.is_blank else {stage.function.symbol: stage.provided}
    # A blend also loads the old value, and the PredicateStores of a later split does not mask that load.
    later = itertools.dropwhile(lambda tail: not tail.stores_new, reversed(store.tails))
    blended_in = own if any(tail.split.tail is TailStrategy.PredicateStores for tail in later) else {}
    accesses = Accesses()
    for limited, boxes in ((store.stored_at, own), (store.loaded_at, stage.touched), (store.loaded_at, blended_in)):
        if boxes:
            cover = stage.over(dict(zip(limited, sweep([(each, each) for each in limited.values()], {}), strict=True)))
            for target, box in boxes.items():
                accesses.add(target, [(cover(low), cover(high)) for low, high in box])
    return accesses


def _prefetch(prefetch: st.Prefetch, accesses: Accesses) -> st.Prefetch | None:
    box = accesses.of(prefetch.target)
    ahead = alg.Substitution({prefetch.var: alg.add(prefetch.var, prefetch.offset)})
    return None if box is None else replace(prefetch, box=[(ahead(low), ahead(high)) for low, high in box])
