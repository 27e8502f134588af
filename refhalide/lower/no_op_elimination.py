"""No-op elimination: a blend's masked store puts back the old value, so it may be left out.

    f(x) = ..., if x <= 5                 if x <= 5: f(x) = ...

This changes traces and counts, and never memory.
"""

from dataclasses import replace

from refhalide.lower import statements as st
from refhalide.lower.imitation.blends import survives
from refhalide.lower.stages import Stages
from refhalide.symbolic import algebra as alg


def eliminate_no_ops(body: st.Block, stages: Stages) -> st.Block:
    changed: dict[st.Statement, st.Block] = {}
    for store, path in st.with_paths(body):
        if isinstance(store, st.Store) and (blends := [tail for tail in store.tails if tail.stores_new is not None]):
            conditions = [survives(store, tail, path) for tail in blends]
            changed[store] = [replace(store, live=alg.both(*alg.conjuncts(store.live), *conditions), with_no_ops=store)]
    return st.rewritten(body, changed.get)


def has_blends(body: st.Block) -> bool:
    return any(tail.stores_new for each in st.within(body) if isinstance(each, st.Store) for tail in each.tails)
