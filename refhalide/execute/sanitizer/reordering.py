"""Other legal orders for the iterations of an `atomic` update that was taken on trust."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

from refhalide.ir.schedule import LoopKind, Role
from refhalide.lower import statements as st
from refhalide.lower.graph import variants
from refhalide.lower.stages import Stage
from refhalide.schedule.associativity import as_fold
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.terms import Term, const, walk

# The index that runs in place of the loop's variable.
Order = Callable[[st.For], Term]


def _backwards(loop: st.For) -> Term:
    return alg.sub(alg.add(loop.min, loop.max), loop.var)


def _from_the_middle(loop: st.For) -> Term:
    extent = alg.extent(loop.min, loop.max)
    shifted = alg.add(alg.sub(loop.var, loop.min), alg.div(extent, const(2)))
    return alg.add(loop.min, alg.mod(shifted, extent))


# Reversal alone leaves an alternating sum of an odd number of terms as it was, and any fold of symmetric data.
ORDERS: Mapping[str, Order] = {"backwards": _backwards, "from the middle": _from_the_middle}


@dataclass(frozen=True)
class TrustedUpdate:
    """`loops` are its parallel, vector and GPU loops whose iterations may touch the same site."""

    stage: Stage
    loops: tuple[st.For, ...]

    def reordered(self, body: st.Block, order: Order) -> st.Block:
        """The nest with each of the loops in that order."""
        variables = {loop.var for loop in self.loops}

        def rule(statement: st.Statement) -> st.Block | None:
            if not (isinstance(statement, st.For) and statement.var in variables):
                return None
            moved = alg.Substitution({statement.var: order(statement)})
            return [replace(statement, body=st.substituted(st.rewritten(statement.body, rule), moved))]

        return st.rewritten(body, rule)


def trusted_updates(body: st.Block) -> Iterator[TrustedUpdate]:
    """The atomic updates that run in no fixed order, though nothing has shown that their order does not matter."""
    loops: dict[Stage, list[st.For]] = {}
    for loop in st.within(body):
        if isinstance(loop, st.For) and loop.loop.role is Role.ORDERED_REDUCTION and not loop.loop.kind.is_ordered:
            stores = [each for each in st.within(loop.body) if isinstance(each, st.Store) and each.atomic]
            for stage in dict.fromkeys(each.stage for each in stores if each.stage.function.symbol in loop.writes):
                loops.setdefault(stage, []).append(loop)
    for stage, own in loops.items():
        # Halide regroups the lanes of a reduction. Those of a scan it keeps in order.
        free = [loop for loop in own if loop.loop.kind is not LoopKind.VECTORIZED or not _is_scan(stage)]
        if free and _is_taken_on_trust(stage):
            yield TrustedUpdate(stage, tuple(free))


def _is_scan(stage: Stage) -> bool:
    reads = [term for term in walk(stage.values) if term.op == "load" and term.data[0] is stage.function.symbol]
    return bool(reads) and all(list(term.args) != stage.site for term in reads)


def _is_taken_on_trust(stage: Stage) -> bool:
    schedules = variants(stage.function.schedule.stages[stage.index])
    if not any(each.trusted_associative or each.allow_races for each in schedules):
        return False
    fold = as_fold(stage.function.symbol, stage.definition)
    return fold is None or not fold.commutative
