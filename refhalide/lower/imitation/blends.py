"""Which of a blend's masked stores Halide's optimiser isolates, and so removes."""

from collections.abc import Sequence

from refhalide.ir.schedule import LoopKind, TailStrategy
from refhalide.lower import statements as st
from refhalide.lower.partitioning import can_be_partitioned
from refhalide.lower.splits import Tail
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.intervals import Span, sweep
from refhalide.symbolic.terms import TRUE, ZERO, Term


def survives(store: st.Store, tail: Tail, path: Sequence[st.Statement]) -> Term:
    """The condition under which the store is not removed. `path` has the statements around it."""
    assert tail.stores_new is not None
    start, production = next(
        (position, each)
        for position, each in enumerate(path)
        if isinstance(each, st.Produce) and each.function is store.stage.function
    )
    loops = [each for each in path[start:] if isinstance(each, st.For)]
    outer = next((each for each in loops if each.loop.name == tail.split.outer), None)
    is_one_tile = alg.upper_limit(tail.last_tile) <= 0 if outer and not production.slides else tail.last_tile is ZERO
    whole = None if _is_predicated(store, tail, is_one_tile) else _whole_loops(tail, path[start:], is_one_tile)
    if whole is None:
        return TRUE
    wanted = alg.le(sweep([(tail.stores_new, tail.stores_new)], whole)[0][0], ZERO)
    if is_one_tile:
        return wanted
    # Otherwise the outer loop must first be partitioned, so that its last iteration stands alone.
    if outer is None or not _isolates(outer, tail, loops[loops.index(outer) + 1 :]):
        return TRUE
    # Loops inside the edge iterations of another partitioned loop are left whole.
    outside = [each for each in path[: path.index(outer)] if isinstance(each, st.For)]
    variables = {each.var for each in outside}
    steady = alg.both(*[condition for each in outside for condition in each.likely if condition.free <= variables])
    return alg.either(wanted, alg.negation(steady))


def _whole_loops(tail: Tail, path: Sequence[st.Statement], is_one_tile: bool) -> dict[Term, Span] | None:
    """The loops that are removed whole or not at all. None if no loop can lose an iteration.

    Only one that is neither unrolled nor a vector can, and only if it does nothing but the store.
    """
    assert tail.stores_new is not None
    whole: dict[Term, Span] = {}
    for loop in reversed(path):
        if isinstance(loop, st.Consume):
            return None
        if not isinstance(loop, st.For):
            continue
        is_rolled = loop.loop.kind not in (LoopKind.VECTORIZED, LoopKind.UNROLLED) and loop.min is not loop.max
        if is_rolled and (is_one_tile or loop.var in tail.inner.free):
            break
        if loop.loop.kind is LoopKind.VECTORIZED and loop.var in tail.inner.free and not is_one_tile:
            return None
        whole[loop.var] = loop.min, loop.max
    else:
        return None
    for loop in path:
        if isinstance(loop, st.For) and loop.var not in whole and loop.loop.kind is LoopKind.VECTORIZED:
            is_shifted = tail.split.tail is TailStrategy.ShiftInwardsAndBlend
            if is_shifted and is_one_tile and loop.var not in tail.stores_new.free:
                return None
            whole[loop.var] = loop.min, loop.max
    return whole


def _is_predicated(store: st.Store, tail: Tail, is_one_tile: bool) -> bool:
    """A predicate along the same variable hides that the store does nothing."""
    origin = tail.split.old.partition(".")[0]
    splits = [each.split for each in store.tails if each.split.old.partition(".")[0] == origin]
    earlier = [] if is_one_tile else splits[splits.index(tail.split) :]
    masks_load = any(each.tail is TailStrategy.PredicateLoads for each in earlier)
    return masks_load or any(each.tail is TailStrategy.PredicateStores for each in splits)


def _isolates(outer: st.For, tail: Tail, inside: Sequence[st.For]) -> bool:
    """Whether partitioning the split's outer loop leaves the last tile alone."""
    is_of_loops = all(atom.op == "symbol" for atom in alg.parts(tail.inner)[0])
    if not (is_of_loops and can_be_partitioned(outer) and tail.inner.free <= {each.var for each in inside}):
        return False
    low, high = tail.span
    is_plain = not low.free and all(factor == 1 for factor in alg.parts(high)[0].values())
    if tail.split.tail is TailStrategy.ShiftInwardsAndBlend and not is_plain:
        return False
    return all(condition is tail.is_whole for condition in outer.likely)
