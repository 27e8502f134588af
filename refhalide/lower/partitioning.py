"""Loop partitioning: the steady state of each loop, in which no tail is masked and no boundary condition applies.

    for xo in [0, 12]: ...                for xo in [0, 12], steady in [1, 11]: ...

Halide gives the steady state a copy of the body. That changes no value, so here it is only marked.
"""

from collections.abc import Sequence
from dataclasses import replace

from refhalide.ir.schedule import LoopKind, Partition
from refhalide.lower import statements as st
from refhalide.lower.stages import Stages
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.intervals import Span, narrowed, sweep
from refhalide.symbolic.terms import ZERO, Term


def partition_loops(body: st.Block, stages: Stages) -> st.Block:
    def rule(loop: st.Statement) -> st.Block | None:
        if not isinstance(loop, st.For):
            return None
        likely, steady = list[Term](), (loop.min, loop.max)
        for store, path in st.with_paths(loop.body):
            for condition in _likely(store) if isinstance(store, st.Store) else ():
                if loop.var in condition.free:
                    likely.append(condition)
                    steady = _narrowed(loop.var, steady, condition, path)
        is_partitioned = likely and can_be_partitioned(loop)
        inner = st.rewritten(loop.body, rule)
        return [
            replace(loop, body=inner, likely=tuple(dict.fromkeys(likely)), steady=steady if is_partitioned else None)
        ]

    return st.rewritten(body, rule)


def can_be_partitioned(loop: st.For) -> bool:
    return loop.loop.kind not in (LoopKind.VECTORIZED, LoopKind.UNROLLED) and loop.loop.partition is not Partition.Never


def _likely(store: st.Store) -> list[Term]:
    """Being inside a boundary condition, and a tile being whole."""
    at_point = alg.Substitution(store.point)
    return [*map(at_point, store.stage.interior), *(tail.is_whole for tail in store.tails)]


def _narrowed(var: Term, span: Span, condition: Term, path: Sequence[st.Statement]) -> Span:
    """The part of the span in which the condition holds throughout the loops of `path`."""
    if condition.op != "le":
        return span
    worst = condition.args[0]
    for loop in [each for each in reversed(path) if isinstance(each, st.For)]:
        [(_, worst)] = sweep([(worst, worst)], {loop.var: (loop.min, loop.max)})
    return narrowed(var, span, alg.le(worst, ZERO))
