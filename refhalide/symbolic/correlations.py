"""Intervals that mind when two parts of a term depend on one variable, as those of `x - x % 2` do."""

import math
from collections import Counter
from collections.abc import Iterator
from functools import reduce

from refhalide.symbolic import algebra as alg
from refhalide.symbolic.intervals import Interval, Intervals, hull, narrowed, tighter
from refhalide.symbolic.monotonicity import step_bounds
from refhalide.symbolic.terms import ZERO, Term, const, walk

# Each doubles the work for what lies in its arms.
_MOST_NESTED_CONDITIONS = 4


def may_be_correlated(index: Term) -> bool:
    """False if plain intervals are as tight as these."""
    terms = walk([index])
    return any(
        _is_conditional(each) or _is_as_written(each) or _is_narrowed(each) or _tied_atoms(each) for each in terms
    )


def has_a_threshold(index: Term) -> bool:
    """False if plain intervals are as tight as decided ones."""
    return any(map(_is_threshold, walk([index])))


class DecidedIntervals(Intervals):
    """A `select` whose test is the same over the whole range has the interval of that arm alone."""

    def _combine(self, term: Term, args: list[Interval]) -> Interval:
        plain = super()._combine(term, args)
        if not _is_threshold(term):
            return plain
        (least, most), (a, b), (c, d) = self.of(term.args[0].args[0]), args[1], args[2]
        if not (least and most and a and b and c and d) or least is most:
            return plain
        tests = alg.le(most, ZERO), alg.le(least, ZERO)
        lows, highs = ([alg.select(test, *ends) for test in tests] for ends in ((a, c), (b, d)))
        return alg.minimum(*lows), alg.maximum(*highs)


class CorrelatedIntervals(DecidedIntervals):
    _depth = 0

    def _combine(self, term: Term, args: list[Interval]) -> Interval:
        plain = super()._combine(term, args)
        if _is_as_written(term):
            return _both(plain, self.of(alg.apply(term.op, term.type, term.args)))
        if _is_conditional(term) and self._depth < _MOST_NESTED_CONDITIONS:
            condition, then, otherwise = term.args
            return _both(
                plain, hull(self._where(condition).of(then), self._where(alg.negation(condition)).of(otherwise))
            )
        if _is_narrowed(term):
            # A narrow integer needs constant ends, as those of a clamp are.
            anywhere = Intervals(dict.fromkeys(self._scope, (None, None)), self._loaded, fold=self._fold)
            return _both(plain, anywhere.of(term))
        if atoms := _tied_atoms(term):
            tied = alg.linear(atoms, 0)
            untied = next((each for each in _rewritings(tied) if not _tied_atoms(each)), None)
            low, high = self.of(untied) if untied else self._together(tied)
            first, last = self.of(alg.sub(term, tied))
            found = low and first and alg.add(low, first), high and last and alg.add(high, last)
            return found if untied and all(found) else _both(plain, found)
        return plain

    def _where(self, condition: Term) -> "CorrelatedIntervals":
        scope = dict(self._scope)
        for part in alg.conjuncts(condition):
            others = Intervals(scope)
            for var, (low, high) in scope.items():
                if low and high:
                    scope[var] = narrowed(var, (low, high), part, others)
        inside = CorrelatedIntervals(scope, self._loaded, self._limit_points, self._fold)
        inside._depth = self._depth + 1
        return inside

    def _together(self, term: Term) -> Interval:
        forms = [term, *_rewritings(term)]
        return reduce(_both, [each for form in forms for each in (self._at_the_ends(form), _limits(form))])

    def _at_the_ends(self, term: Term) -> Interval:
        """A term that is monotonic in each variable is least and greatest at corners of their ranges."""
        least, greatest = {}, {}
        for var in term.free & self._symbols:
            (low, high), (fall, rise) = self._scope[var], step_bounds(term, var)
            if low is None or high is None or fall < 0 < rise:
                return None, None
            least[var], greatest[var] = (low, high) if fall >= 0 else (high, low)
        return alg.Substitution(least)(term), alg.Substitution(greatest)(term)


def _is_conditional(term: Term) -> bool:
    return term.op == "select" and not term.args[0].reads and bool(term.args[0].free)


def _is_threshold(term: Term) -> bool:
    test = term.args[0] if _is_conditional(term) and alg.is_index(term) else None
    return test is not None and test.op == "le" and test.args[1] is ZERO and alg.is_index(test.args[0])


def _is_narrowed(term: Term) -> bool:
    return term.op == "cast" and term.args[0].type.is_float and term.type.wraps and not term.reads


def _is_as_written(term: Term) -> bool:
    """The front end leaves such a sum unsimplified."""
    return term.op in ("add", "sub") and alg.is_index(term)


def _tied_atoms(term: Term) -> dict[Term, int]:
    """The part of a linear form whose atoms share variables."""
    if term.op != "linear" or not term.exact:
        return {}
    uses = Counter(var for atom in term.args for var in atom.free)
    return {atom: factor for atom, factor in alg.parts(term)[0].items() if any(uses[var] > 1 for var in atom.free)}


def _rewritings(term: Term) -> Iterator[Term]:
    """A linear form with each remainder as what its quotient leaves, and with all the rest moved into a min or max."""
    atoms = alg.parts(term)[0]
    expanded = alg.total([(_without_remainder(atom), factor) for atom, factor in atoms.items()])
    if expanded is not term:
        yield expanded
    extrema = [atom for atom in atoms if atom.op in ("min", "max")]
    if len(extrema) == 1:
        [atom] = extrema
        rest = alg.total([(term, 1), (atom, -atoms[atom])])
        op = atom.op if atoms[atom] > 0 else {"min": "max", "max": "min"}[atom.op]
        yield alg.apply(op, term.type, tuple(alg.total([(rest, 1), (arg, atoms[atom])]) for arg in atom.args))


def _without_remainder(atom: Term) -> Term:
    if atom.op != "mod" or not alg.by_constant(atom):
        return atom
    return alg.sub(atom.args[0], alg.mul(alg.div(*atom.args), atom.args[1]))


def _limits(term: Term) -> Interval:
    low, high = -alg.upper_limit(alg.sub(ZERO, term)), alg.upper_limit(term)
    return const(int(low)) if low > -math.inf else None, const(int(high)) if high < math.inf else None


def _both(a: Interval, b: Interval) -> Interval:
    return tighter("max", a[0], b[0]), tighter("min", a[1], b[1])
