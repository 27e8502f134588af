"""Simplification: each name gives way to what it stands for, and what is then known is used.

That is the value of a variable whose loop has one iteration, and whatever follows from the condition of a
specialization, as the extent 3 does from `specialize(channels == 3)`.
"""

from dataclasses import replace

from refhalide.ir.schedule import OUTERMOST
from refhalide.lower import statements as st
from refhalide.lower.definitions import Definitions, meanings_of
from refhalide.lower.stages import Stages
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.facts import Facts
from refhalide.symbolic.terms import FALSE, TRUE, Term


def simplify(body: st.Block, stages: Stages) -> st.Block:
    return _block(body, Definitions({}), Facts())


def _block(body: st.Block, expand: Definitions, facts: Facts) -> st.Block:
    return [each for statement in body for each in _statement(statement, expand, facts)]


def _statement(statement: st.Statement, expand: Definitions, facts: Facts) -> st.Block:
    def simplified(term: Term) -> Term:
        return facts.simplified(expand(term))

    if isinstance(statement, st.Bounds):
        return _block(statement.body, Definitions(meanings_of(statement.regions), expand), facts)
    if isinstance(statement, st.For) and _is_idle(statement):
        return _block(statement.body, expand, facts)
    if isinstance(statement, st.Store):
        statement = replace(statement, loops={})
    statement = st.with_terms(statement, simplified)
    match statement:
        case st.If(purpose=st.Purpose.SPECIALIZATION, condition=condition):
            # Nothing is known in a branch that cannot run, so what it needs to be constant would not be.
            then = [] if condition is FALSE else _block(statement.then, expand, facts.given(condition))
            others = facts.given(alg.negation(condition))
            otherwise = [] if condition is TRUE else _block(statement.otherwise, expand, others)
            return [replace(statement, then=then, otherwise=otherwise)]
        case st.If() if statement.condition is TRUE:
            return _block(statement.then, expand, facts)
        case st.Check() if statement.condition is TRUE:
            return []
        case st.For():
            tilings = tuple(each for each in statement.tilings if each.may_leave_a_tail)
            is_single = statement.min is statement.max and not statement.keeps_var
            inner = Definitions({statement.var: statement.min}, expand) if is_single else expand
            return [replace(statement, tilings=tilings, body=_block(statement.body, inner, facts))]
    return [st.inside(statement, lambda block: _block(block, expand, facts))]


def _is_idle(loop: st.For) -> bool:
    """Every stage has a loop of one iteration around its others, for Funcs to be placed in."""
    return loop.loop.name == OUTERMOST and loop.loop.device is None and len(loop.writes) == 1
