"""Constant extents: a vector loop, an unrolled loop and registers need a size that is known at compile time.

A size that only the conditions and loops around it limit is given that limit outright.
"""

from collections.abc import Sequence
from dataclasses import replace

from refhalide.ir.schedule import LoopKind, MemoryType
from refhalide.lower import statements as st
from refhalide.lower.stages import Stages
from refhalide.support.errors import AnalysisLimit, ScheduleError
from refhalide.support.source import SourceLine
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.constants import largest_sample
from refhalide.symbolic.facts import Facts
from refhalide.symbolic.terms import ZERO, Term, const

_LARGEST = 2**16
_DIRECTIVES = {LoopKind.VECTORIZED: "vectorize", LoopKind.UNROLLED: "unroll"}


def require_constants(body: st.Block, stages: Stages) -> st.Block:
    limits: dict[st.Statement, list[Term]] = {}
    for statement, path in st.with_paths(body):
        sizes = _sizes(statement)
        if not all(map(_is_limited, sizes)):
            facts = _facts_at(statement, path)
            limits[statement] = [_limited(size, facts, *_refusal(statement, stages)) for size in sizes]

    def rule(statement: st.Statement) -> st.Block | None:
        if statement not in limits:
            return None
        if isinstance(statement, st.For):
            statement = replace(statement, max=alg.last(statement.min, limits[statement][0]))
        elif isinstance(statement, st.Realize):
            statement = replace(statement, extents=tuple(limits[statement]))
        return [st.inside(statement, lambda block: st.rewritten(block, rule))]

    return st.rewritten(body, rule) if limits else body


def _sizes(statement: st.Statement) -> Sequence[Term]:
    if isinstance(statement, st.For) and statement.loop.kind in _DIRECTIVES:
        return [alg.extent(statement.min, statement.max)]
    is_register = isinstance(statement, st.Realize) and statement.function.schedule.memory is MemoryType.Register
    return statement.extents if isinstance(statement, st.Realize) and is_register else ()


def _is_limited(size: Term) -> bool:
    return size.op == "const" or alg.upper_limit(size) <= _LARGEST


def _facts_at(statement: st.Statement, path: Sequence[st.Statement]) -> Facts:
    facts = Facts()
    for outer, inner in zip(path, [*path[1:], statement], strict=False):
        if isinstance(outer, st.If):
            facts = facts.given(outer.condition if inner in outer.then else alg.negation(outer.condition))
        elif isinstance(outer, st.For):
            facts = facts.given(alg.both(alg.le(outer.min, outer.var), alg.le(outer.var, outer.max)))
    return facts


def _limited(size: Term, facts: Facts, subject: str, advice: str, source: SourceLine | None) -> Term:
    if _is_limited(size):
        return size
    simplified = facts.simplified(size)
    if (limit := facts.upper_limit(simplified)) <= _LARGEST:
        return alg.minimum(simplified, const(int(limit)))
    if largest_sample(alg.maximum(simplified, ZERO)) > _LARGEST:
        raise ScheduleError(f"{subject} is refused: {advice}", source)
    raise AnalysisLimit(f"that the size which {subject} needs is known at compile time", source)


def _refusal(statement: st.Statement, stages: Stages) -> tuple[str, str, SourceLine | None]:
    if isinstance(statement, st.For):
        subject = f"{statement.stage_title}.{_DIRECTIVES[statement.loop.kind]}"
        advice = f"the extent of {statement.title} is not known at compile time. Give a factor, or use bound()."
        return subject, advice, statement.loop.source
    assert isinstance(statement, st.Realize)
    func = statement.function.symbol
    advice = "registers need a size that is known at compile time."
    return f"{func.label}.store_in", advice, stages.graph.program.line_of(func, "store_in")
