"""Updates whose steps depend on each other in more than a sum's way. Their values may overflow."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import refhalide as hl
from conformance.fuzz.generation import values as v
from conformance.fuzz.generation.dice import Dice
from conformance.fuzz.generation.values import Value
from refhalide.ir.types import U8, ScalarType
from refhalide.lang.expressions.special import elements

RECURRENCES = ("recurrence", "running total", "search", "chase")
# Gives a value of some type from other Funcs near a point.
Term = Callable[[Sequence[Any], ScalarType], Value]


def recur(dice: Dice, kind: str, func: hl.Func, held: list[Value], r: hl.RDom, term: Term) -> list[Value]:
    """Adds the update to `func`, with `r` along its first dimensions."""
    steps = [r[d] for d in range(r.dimensions())]
    others = func.args()[len(steps) :]
    point = [*steps, *others]
    terms = [term(point, each.type).expr for each in held]
    if dice.percent(15):
        r.where(dice.pick((steps[0] != steps[-1] + 1, elements(func[point])[0] != terms[0])))

    def nearby() -> Sequence[Any]:
        return elements(func[[*[step + dice.between(-2, 1) for step in steps], *others]])

    site: list[Any] = point
    if kind == "recurrence":
        values = [a - b + new for a, b, new in zip(nearby(), nearby(), terms, strict=True)]
    elif kind == "running total":
        ways: list[Callable[[Any, Any], Any]] = [hl.min, hl.max, operator.add, lambda a, b: a - b + b, operator.mul]
        combine = dice.pick(ways)
        last = elements(func[[steps[0] - 1, *point[1:]]])
        values = [combine(hl.Expr(old), new) for old, new in zip(last, terms, strict=True)]
    elif kind == "search":
        site = [*[step % dice.between(1, 2) for step in steps], *others]
        best = elements(func[site])
        values = [hl.select(terms[0] > best[0], new, old) for old, new in zip(best, terms, strict=True)]
    else:
        link = hl.i32(v.converted(held[0].like(nearby()[0]), U8).expr) % 23 - 7
        values = [old + new for old, new in zip(elements(func[[link, *point[1:]]]), terms, strict=True)]
    func[site] = tuple(values)
    return held
