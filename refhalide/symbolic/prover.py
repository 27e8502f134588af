"""Constant limits of int32 terms, found by splitting min, max, select, div and mod into cases.

It is sound, and not complete: a limit that it gives holds for every value of the unknowns that meets the facts.
A fact is a term that is known to be at most zero.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from refhalide.symbolic.linear import parts, summed
from refhalide.symbolic.terms import Term

_CASE_SPLITS = 5
# Nested fuses and tails make minima of many terms, whose cases would multiply.
_STEPS = 200
_STEPS_WITH_FACTS = 1500
_FACTS_IN_A_PROOF = 4
_BY_CASES = frozenset({"min", "max", "select"})


def upper_limit(term: Term) -> float:
    """A constant that the term never exceeds, or infinity."""
    if term.upper is None:
        term.upper = _by_cases(*parts(term), _CASE_SPLITS, iter(range(_STEPS)))
    return term.upper


def at_most(a: Term, b: Term) -> bool:
    """Whether `a <= b` can be proved."""
    return _by_cases(*_difference(a, b), _CASE_SPLITS, iter(range(_STEPS))) <= 0


def order_of(a: Term, b: Term) -> int:
    """-1 if `a <= b` can be proved, else 1 if `b <= a` can, and else 0."""
    atoms, offset = _difference(a, b)
    if not atoms:
        return 1 if offset > 0 else -1
    if all(not atom.args for atom in atoms):
        return 0
    negated = {atom: -factor for atom, factor in atoms.items()}
    if _by_cases(atoms, offset, _CASE_SPLITS, iter(range(_STEPS))) <= 0:
        return -1
    return int(_by_cases(negated, -offset, _CASE_SPLITS, iter(range(_STEPS))) <= 0)


def _difference(a: Term, b: Term) -> tuple[dict[Term, int], int]:
    coefficients, offset = summed(((a, 1), (b, -1)))
    return {atom: factor for atom, factor in coefficients.items() if factor}, offset


def upper_limit_given(term: Term, facts: Sequence[Term]) -> float:
    """As `upper_limit`, wherever the facts hold."""
    proof = _Facts(sorted(facts, key=lambda fact: fact.order), _FACTS_IN_A_PROOF)
    return min(upper_limit(term), _by_facts(*parts(term), _CASE_SPLITS, iter(range(_STEPS_WITH_FACTS)), proof))


def by_constant(atom: Term) -> bool:
    """Whether it is a division or a remainder that can be split into cases."""
    return atom.op in ("div", "mod") and atom.args[1].op == "const"


class _Facts(NamedTuple):
    unused: Sequence[Term]
    uses_left: int


def _by_facts(atoms: dict[Term, int], offset: int, splits: int, steps: Iterator[int], facts: _Facts | None) -> float:
    """Taking a multiple of a fact away cannot lower the term, and may cancel one of its atoms."""
    limit = _by_cases(dict(atoms), offset, splits, steps, facts)
    if facts is None or not facts.uses_left or not atoms:
        return limit
    for fact in facts.unused:
        known = parts(fact)[0]
        shared = [atom for atom in known if known[atom] * atoms.get(atom, 0) > 0]
        if not shared or next(steps, None) is None:
            continue
        scale, times = abs(known[shared[-1]]), abs(atoms[shared[-1]])
        scaled = {atom: scale * factor for atom, factor in atoms.items()}
        rest = _Facts([other for other in facts.unused if other is not fact], facts.uses_left - 1)
        limit = min(
            limit, _divided(_by_facts(*_plus(scaled, scale * offset, fact, -times), splits, steps, rest), scale)
        )
    return limit


def _by_cases(
    atoms: dict[Term, int], offset: int, splits: int, steps: Iterator[int], facts: _Facts | None = None
) -> float:
    """It uses up `atoms`."""
    if not atoms:
        return offset
    opened = [atom for atom in atoms if atom.op in _BY_CASES or by_constant(atom)]
    if not opened or len(opened) > splits or next(steps, None) is None:
        return math.inf
    # Without facts, an unknown that appears nowhere else cannot cancel.
    for atom in atoms if facts is None and len(opened) < len(atoms) else ():
        if atom not in opened and not any(atom in _unknowns(other) for other in opened):
            return math.inf

    def needs_every_case(atom: Term) -> bool:
        return atom.op == "select" or atom.op == ("max" if atoms[atom] > 0 else "min")

    def limit_of(form: tuple[dict[Term, int], int]) -> float:
        return _by_cases(*form, splits - 1, steps) if facts is None else _by_facts(*form, splits - 1, steps, facts)

    atom = max(opened, key=lambda atom: (needs_every_case(atom), atom.order))
    every, factor = needs_every_case(atom), atoms.pop(atom)
    if atom.op == "mod":
        most: int = max(0, factor * (atom.args[1].data - 1))
        return limit_of((atoms, offset)) + most
    if atom.op == "div":
        k: int = atom.args[1].data
        rest = {each: k * coefficient for each, coefficient in atoms.items()}
        return _divided(limit_of(_plus(rest, k * offset + max(0, -factor * (k - 1)), atom.args[0], factor)), k)
    limit = -math.inf if every else math.inf
    for case in atom.args[1:] if atom.op == "select" else atom.args:
        found = limit_of(_plus(atoms, offset, case, factor))
        limit = max(limit, found) if every else min(limit, found)
        if every and limit == math.inf:
            break
    return limit


def _divided(limit: float, divisor: int) -> float:
    return limit // divisor if limit < math.inf else limit


def _plus(atoms: Mapping[Term, int], offset: int, term: Term, scale: int) -> tuple[dict[Term, int], int]:
    """A linear form plus a multiple of a term. Proofs make many of these, so they are not made into terms."""
    more, constant = parts(term)
    result = dict(atoms)
    for atom, factor in more.items():
        if combined := result.get(atom, 0) + scale * factor:
            result[atom] = combined
        else:
            del result[atom]
    return result, offset + scale * constant


def _unknowns(term: Term) -> frozenset[Term]:
    """The atoms that splitting this one into cases can bring out."""
    if term.unknowns is None:
        opens = term.op in ("linear", "min", "max", "select") or by_constant(term)
        term.unknowns = frozenset(term.args).union(*[_unknowns(arg) for arg in term.args]) if opens else frozenset()
    return term.unknowns
