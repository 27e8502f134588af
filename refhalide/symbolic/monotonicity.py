"""Monotonicity: whether a term rises or falls with a variable, and how fast."""

import math

from refhalide.ir.types import I32
from refhalide.symbolic.algebra import add, by_constant, sub, substitute, upper_limit
from refhalide.symbolic.terms import Term


def step_bounds(term: Term, var: Term, known: dict[Term, tuple[float, float]] | None = None) -> tuple[float, float]:
    """The least and the most that the term can change by when `var` goes up by one."""
    if var not in term.free:
        return 0, 0
    known = {var: (1, 1)} if known is None else known
    if term not in known:
        known[term] = _step_bounds(term, var, known) if term.type is I32 else (-math.inf, math.inf)
    return known[term]


def _step_bounds(term: Term, var: Term, known: dict[Term, tuple[float, float]]) -> tuple[float, float]:
    steps = [step_bounds(arg, var, known) for arg in term.args]
    if term.op == "linear":
        scaled = [
            sorted((factor * low, factor * high)) for factor, (low, high) in zip(term.data[0], steps, strict=True)
        ]
        return sum(low for low, _ in scaled), sum(high for _, high in scaled)
    if term.op == "div" and by_constant(term):
        low, high = (end / term.args[1].data for end in steps[0])
        return math.floor(low) if low > -math.inf else low, math.ceil(high) if high < math.inf else high
    if term.op in ("min", "max") or (term.op == "select" and var not in term.args[0].free):
        arms = steps[term.op == "select" :]
        return min(low for low, _ in arms), max(high for _, high in arms)
    if term.op == "select" and term.args[0].op == "le" and step_bounds(term.args[0].args[0], var, known)[0] >= 0:
        # The condition turns false at most once, and there the value jumps from one arm to the other.
        first, then = term.args[1], substitute(term.args[2], var, add(var, 1))
        jump = -upper_limit(sub(first, then)), upper_limit(sub(then, first))
        return min(jump[0], steps[1][0], steps[2][0]), max(jump[1], steps[1][1], steps[2][1])
    return -math.inf, math.inf
