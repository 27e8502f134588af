"""Integer algebra on terms: linear forms with min, max, div and mod, and what can be proved of them.

Only int32 terms that read no memory are rearranged. Halide assumes that those never overflow, and so do these rules.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from operator import attrgetter
from typing import Any

from refhalide.ir.types import BOOL, I32, ScalarType
from refhalide.symbolic.terms import FALSE, ONE, TRUE, ZERO, Term, const, make

_CASE_SPLITS = 5
# Nested fuses and tails make minima of many terms, which would multiply at each loop, as would the cases of a proof.
_PROOF_STEPS, _MOST_FLATTENED = 200, 8
_NUMBER = attrgetter("number")


def parts(term: Term) -> tuple[dict[Term, int], int]:
    """The coefficients and the constant of a term, seen as a linear form."""
    if term.op == "linear":
        return dict(zip(term.args, term.data[0], strict=True)), term.data[1]
    return ({}, term.data) if term.op == "const" else ({term: 1}, 0)


def linear(coefficients: Mapping[Term, int], constant: int) -> Term:
    atoms = sorted([atom for atom, factor in coefficients.items() if factor], key=_NUMBER)
    if not atoms:
        return const(constant)
    if len(atoms) == 1 and constant == 0 and coefficients[atoms[0]] == 1:
        return atoms[0]
    return make("linear", I32, tuple(atoms), (tuple([coefficients[atom] for atom in atoms]), constant))


def total(scaled: Iterable[tuple[Term, int]], constant: int = 0) -> Term:
    coefficients: dict[Term, int] = {}
    for term, scale in scaled:
        atoms, offset = parts(term)
        constant += scale * offset
        for atom, factor in atoms.items():
            coefficients[atom] = coefficients.get(atom, 0) + scale * factor
    return linear(coefficients, constant)


def add(a: Term, b: Term | int) -> Term:
    return total([(a, 1)], b) if isinstance(b, int) else total([(a, 1), (b, 1)])


def sub(a: Term, b: Term) -> Term:
    return total([(a, 1), (b, -1)])


def extent(low: Term, high: Term) -> Term:
    return total([(high, 1), (low, -1)], 1)


def last(low: Term, count: Term) -> Term:
    return total([(low, 1), (count, 1)], -1)


def mul(a: Term, b: Term) -> Term:
    if a.op == "const" and b.op == "const":
        return const((a.data * b.data + 2**31) % 2**32 - 2**31)
    if a.op == "const" or b.op == "const":
        return total([(a, b.data) if b.op == "const" else (b, a.data)])
    return make("mul", I32, (a, b) if a.number < b.number else (b, a))


def _by_multiples(a: Term, k: int) -> tuple[Term, Term]:
    """`a` as `k * whole + rest`."""
    atoms, offset = parts(a)
    whole = linear({atom: factor // k for atom, factor in atoms.items() if factor % k == 0}, offset // k)
    return whole, linear({atom: factor for atom, factor in atoms.items() if factor % k}, offset % k)


def div(a: Term, b: Term) -> Term:
    if b.op != "const":
        return make("div", I32, (a, b))
    if b.data <= 0:
        return total([(div(a, const(-b.data)), -1)]) if b.data else ZERO
    whole, rest = _by_multiples(a, b.data)
    if rest.op == "const":
        return whole
    atoms, offset = parts(rest)
    shared = math.gcd(b.data, *atoms.values())
    rest = linear({atom: factor // shared for atom, factor in atoms.items()}, offset // shared)
    return add(whole, make("div", I32, (rest, const(b.data // shared))))


def mod(a: Term, b: Term) -> Term:
    if b.op != "const":
        return make("mod", I32, (a, b))
    rest = _by_multiples(a, abs(b.data))[1] if b.data else ZERO
    return rest if rest.op == "const" else make("mod", I32, (rest, const(abs(b.data))))


def round_up(a: Term, multiple: Term) -> Term:
    return mul(div(last(a, multiple), multiple), multiple)


def _extremum(op: str, a: Term, b: Term) -> Term:
    if a is b:
        return a
    kept: list[Term] = []
    for term in (a, b):
        atoms, offset = parts(term)
        inner = next(iter(atoms)) if list(atoms.values()) == [1] else None
        is_flat = inner and inner.op == op and len(inner.args) <= _MOST_FLATTENED
        for new in [add(arg, offset) for arg in inner.args] if inner and is_flat else [term]:
            if not any(_beats(op, old, new) for old in kept):
                kept = [old for old in kept if not _beats(op, new, old)] + [new]
    if len(kept) == 1:
        return kept[0]
    # With a constant taken out, min(x + 1, y + 1) and min(x, y) share their atom and can cancel.
    kept.sort(key=lambda term: [(atom.number, factor) for atom, factor in parts(term)[0].items()])
    offset = parts(kept[0])[1]
    return add(make(op, I32, tuple([add(term, -offset) for term in kept])), offset)


def _beats(op: str, a: Term, b: Term) -> bool:
    return at_most(a, b) if op == "min" else at_most(b, a)


def minimum(a: Term, b: Term) -> Term:
    return _extremum("min", a, b)


def maximum(a: Term, b: Term) -> Term:
    return _extremum("max", a, b)


def upper_limit(term: Term) -> float:
    """A constant that the term never exceeds, or infinity."""
    if term.upper is None:
        term.upper = _upper_limit(*parts(term), _CASE_SPLITS, iter(range(_PROOF_STEPS)))
    return term.upper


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


def _upper_limit(atoms: dict[Term, int], offset: int, splits: int, steps: Iterator[int]) -> float:
    if not atoms:
        return offset
    opened = [atom for atom in atoms if atom.op in ("min", "max", "select") or by_constant(atom)]
    if not opened or len(opened) > splits or next(steps, None) is None:
        return math.inf
    # An unknown that appears nowhere else cannot cancel.
    for atom in atoms:
        if atom not in opened and not any(atom in _unknowns(other) for other in opened):
            return math.inf

    def needs_every_case(atom: Term) -> bool:
        return atom.op == "select" or atom.op == ("max" if atoms[atom] > 0 else "min")

    atom = max(opened, key=lambda atom: (needs_every_case(atom), atom.number))
    every, factor = needs_every_case(atom), atoms.pop(atom)
    if atom.op == "mod":
        most: int = max(0, factor * (atom.args[1].data - 1))
        return _upper_limit(atoms, offset, splits - 1, steps) + most
    if atom.op == "div":
        k: int = atom.args[1].data
        rest = {each: k * coefficient for each, coefficient in atoms.items()}
        scaled = _upper_limit(
            *_plus(rest, k * offset + max(0, -factor * (k - 1)), atom.args[0], factor), splits - 1, steps
        )
        return scaled // k if scaled < math.inf else scaled
    limit = -math.inf if every else math.inf
    for case in atom.args[1:] if atom.op == "select" else atom.args:
        found = _upper_limit(*_plus(atoms, offset, case, factor), splits - 1, steps)
        limit = max(limit, found) if every else min(limit, found)
        if every and limit == math.inf:
            break
    return limit


def _unknowns(term: Term) -> frozenset[Term]:
    """The atoms that splitting this one into cases can bring out."""
    if term.unknowns is None:
        opens = term.op in ("linear", "min", "max", "select") or by_constant(term)
        term.unknowns = frozenset(term.args).union(*[_unknowns(arg) for arg in term.args]) if opens else frozenset()
    return term.unknowns


def by_constant(atom: Term) -> bool:
    return atom.op in ("div", "mod") and atom.args[1].op == "const"


def at_most(a: Term, b: Term) -> bool:
    """Whether `a <= b` can be proved."""
    return _upper_limit(*_plus(*parts(a), b, -1), _CASE_SPLITS, iter(range(_PROOF_STEPS))) <= 0


def le(a: Term, b: Term) -> Term:
    """Comparisons of indices all take the form `difference <= 0`."""
    difference = sub(a, b)
    if upper_limit(difference) <= 0:
        return TRUE
    return FALSE if at_most(ONE, difference) else make("le", BOOL, (difference, ZERO))


def is_index(term: Term) -> bool:
    return term.type is I32 and not term.reads


def negation(a: Term) -> Term:
    if a.op == "const":
        return FALSE if a.data else TRUE
    if a.op == "le" and is_index(a.args[0]) and a.args[1] is ZERO:
        return le(ONE, a.args[0])
    return a.args[0] if a.op == "not" else make("not", BOOL, (a,))


def both(*conditions: Term) -> Term:
    left = [c for c in dict.fromkeys(conditions) if c is not TRUE]
    return FALSE if FALSE in left else reduce(lambda a, b: make("and", BOOL, (a, b)), left) if left else TRUE


def either(*conditions: Term) -> Term:
    left = [c for c in dict.fromkeys(conditions) if c is not FALSE]
    return TRUE if TRUE in left else reduce(lambda a, b: make("or", BOOL, (a, b)), left) if left else FALSE


def conjuncts(condition: Term) -> list[Term]:
    if condition.op == "and":
        return [part for arg in condition.args for part in conjuncts(arg)]
    return [] if condition is TRUE else [condition]


def select(condition: Term, a: Term, b: Term) -> Term:
    if condition.op == "const" or a is b:
        return a if condition.data else b
    return make("select", a.type, (condition, a, b))


_INDEX_RULES = {"add": add, "sub": sub, "mul": mul, "div": div, "mod": mod}
_COMPARISONS = {"le": (0, 1, 0), "lt": (0, 1, 1), "ge": (1, 0, 0), "gt": (1, 0, 1)}


def apply(op: str, type_: ScalarType, args: tuple[Term, ...], data: Any = None) -> Term:
    """Any operation, simplified where it is index arithmetic."""
    if args and all(is_index(arg) for arg in args):
        if op == "linear":
            return total(zip(args, data[0], strict=True), data[1])
        if op in _INDEX_RULES:
            return _INDEX_RULES[op](*args)
        if op in ("min", "max"):
            return reduce(lambda a, b: _extremum(op, a, b), args)
        if op in _COMPARISONS:
            left, right, strict = _COMPARISONS[op]
            return le(add(args[left], strict), args[right])
        if op in ("eq", "ne") and (difference := sub(*args)).op == "const":
            return TRUE if (difference.data == 0) == (op == "eq") else FALSE
    if not any(arg.reads for arg in args):
        if op == "select":
            return select(*args)
        if type_ is BOOL and op in ("and", "or", "not"):
            return negation(args[0]) if op == "not" else both(*args) if op == "and" else either(*args)
        if op == "cast" and args[0].op == "const" and not (type_.is_float or args[0].type.is_float):
            return const((args[0].data - type_.min) % (1 << type_.bits) + type_.min, type_)
    return make(op, type_, args, data)


class Substitution:
    """Replaces symbols, and remembers its results so that shared terms are rebuilt once."""

    def __init__(self, meaning: Mapping[Term, Term]) -> None:
        self._symbols = frozenset(meaning)
        self._done = dict(meaning)

    def __call__(self, term: Term) -> Term:
        return self.of(term)

    def of(self, term: Term) -> Term:
        if term.free.isdisjoint(self._symbols):
            return term
        if term not in self._done:
            self._done[term] = apply(term.op, term.type, tuple([self.of(arg) for arg in term.args]), term.data)
        return self._done[term]


def substitute(term: Term, var: Term, value: Term) -> Term:
    return Substitution({var: value}).of(term)
