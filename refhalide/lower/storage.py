"""Storage sizes: `bound_storage`, `align_storage` and `ring_buffer` set the room that an allocation takes."""

from dataclasses import replace

from refhalide.lower import statements as st
from refhalide.lower.stages import Stages
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.terms import ONE


def size_storage(body: st.Block, stages: Stages) -> st.Block:
    fixed = stages.inliner.fixed

    def rule(realize: st.Statement) -> st.Block | None:
        if not isinstance(realize, st.Realize):
            return None
        function, extents, checks = realize.function, list(realize.extents), []
        schedule = function.schedule
        if not (schedule.ring_buffer or any(dim.bound or dim.alignment for dim in schedule.storage)):
            return None
        for dim in schedule.storage:
            d = function.args.index(dim.var)
            if dim.bound:
                refusal = f"{function.symbol.label}.bound_storage is refused: {dim.var} needs room for "
                checks.append(st.check(alg.le(extents[d], fixed(dim.bound)), dim.source, refusal, extents[d], "."))
                extents[d] = fixed(dim.bound)
            if dim.alignment:
                extents[d] = alg.round_up(extents[d], fixed(dim.alignment))
        copies = fixed(schedule.ring_buffer) if schedule.ring_buffer else ONE
        return [*checks, replace(realize, extents=tuple(extents), copies=copies, body=st.rewritten(realize.body, rule))]

    return st.rewritten(body, rule)
