"""What is known inside a condition, and terms simplified by it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import reduce

from refhalide.ir.types import BOOL
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.constants import rebuilt
from refhalide.symbolic.prover import upper_limit_given
from refhalide.symbolic.terms import FALSE, ONE, TRUE, ZERO, Term, walk


@dataclass(frozen=True)
class Facts:
    """`known` has what some terms equal, and each of `limits` is at most zero."""

    known: Mapping[Term, Term] = field(default_factory=dict)
    limits: tuple[Term, ...] = ()
    _simplified: dict[Term, Term] = field(default_factory=dict, init=False, compare=False, repr=False)

    def given(self, condition: Term) -> "Facts":
        """These, and all that follows from the condition."""
        facts = self
        for part in _conjuncts(condition):
            facts = reduce(Facts._learning, _conjuncts(facts.simplified(part)), facts)
        return facts

    def upper_limit(self, term: Term) -> float:
        """A constant that the term does not exceed here, or infinity."""
        return upper_limit_given(term, self.limits) if self.limits else alg.upper_limit(term)

    def at_most(self, a: Term, b: Term) -> bool:
        """Whether `a <= b` can be proved here."""
        return self.upper_limit(alg.sub(a, b)) <= 0

    def simplified(self, term: Term) -> Term:
        """A term that has the same value wherever the facts hold."""
        if not (self.known or self.limits) or term.op == "const":
            return term
        if term not in self._simplified:
            made = rebuilt(term, tuple([self.simplified(arg) for arg in term.args]))
            if made in self.known:
                made = self.simplified(self.known[made])
            self._simplified[term] = self._by_limits(made) if self.limits and not made.reads else made
        return self._simplified[term]

    def _by_limits(self, term: Term) -> Term:
        if term.op == "le" and term.args[1] is ZERO and alg.is_index(term.args[0]):
            return TRUE if self.at_most(*term.args) else FALSE if self.at_most(ONE, term.args[0]) else term
        if term.op not in ("min", "max") or not alg.is_index(term):
            return term
        kept = list(term.args)
        for arg in term.args:
            pairs = [(other, arg) if term.op == "min" else (arg, other) for other in kept if other is not arg]
            if any(self.at_most(*pair) for pair in pairs):
                kept.remove(arg)
        return term if len(kept) == len(term.args) else alg.apply(term.op, term.type, tuple(kept))

    def _learning(self, fact: Term) -> "Facts":
        """`fact` is already simplified, so nothing in it is known, and no substitution can lead back to itself."""
        if fact.op == "const":
            return self
        known = {**self.known, fact: TRUE, alg.negation(fact): FALSE}
        limits = [self.simplified(each) for each in self.limits]
        if fact.op == "le" and fact.args[1] is ZERO and alg.is_index(fact.args[0]):
            limits.append(fact.args[0])
            if self.at_most(ZERO, fact.args[0]):
                known |= _solved(fact.args[0], ZERO)
        elif fact.op == "eq" and not fact.args[0].type.is_float:
            known |= _solved(*fact.args)
            if alg.is_index(fact.args[0]) and alg.is_index(fact.args[1]):
                limits += [alg.sub(*fact.args), alg.sub(*fact.args[::-1])]
        substituted = Facts(known)
        limits = [substituted.simplified(each) for each in limits]
        return Facts(known, tuple(dict.fromkeys(each for each in limits if each.op != "const")))


def _conjuncts(condition: Term) -> Iterator[Term]:
    inner = condition.args[0] if condition.op == "not" else None
    if condition.op == "and":
        for arg in condition.args:
            yield from _conjuncts(arg)
    elif inner and inner.op == "or":
        for arg in inner.args:
            yield from _conjuncts(alg.negation(arg))
    elif inner and inner.op == "ne" and not inner.args[0].type.is_float:
        yield alg.apply("eq", BOOL, inner.args)
    else:
        yield condition


def _solved(left: Term, right: Term) -> dict[Term, Term]:
    """One unknown of an equation, in terms of the others. A loop's variable is left as it is."""
    if not (alg.is_index(left) and alg.is_index(right)):
        pairs = [(a, b) for a, b in ((left, right), (right, left)) if b.op == "const" and a.op != "const"]
        return dict(pairs)
    atoms, offset = alg.parts(alg.sub(left, right))
    # As in Halide, what stands on the left is what is replaced.
    for atom in sorted(atoms, key=lambda each: each not in alg.parts(left)[0]):
        factor = atoms[atom]
        others = {each: -coefficient for each, coefficient in atoms.items() if each is not atom}
        is_exact = all(number % factor == 0 for number in [*others.values(), offset])
        if is_exact and not atom.free and atom not in walk(others):
            return {atom: alg.linear({each: number // factor for each, number in others.items()}, -offset // factor)}
    return {}
