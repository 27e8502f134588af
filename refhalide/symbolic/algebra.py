"""Integer algebra on terms: linear forms with min, max, div and mod, each simplified as it is made.

Only int32 terms that read no memory are rearranged. Halide assumes that those never overflow, and so do these rules.
"""

import math
from collections.abc import Mapping
from functools import reduce
from typing import Any

from refhalide.ir.types import BOOL, I32, ScalarType
from refhalide.symbolic.linear import linear as linear
from refhalide.symbolic.linear import parts as parts
from refhalide.symbolic.linear import shifted
from refhalide.symbolic.linear import total as total
from refhalide.symbolic.prover import at_most as at_most
from refhalide.symbolic.prover import by_constant as by_constant
from refhalide.symbolic.prover import order_of
from refhalide.symbolic.prover import upper_limit as upper_limit
from refhalide.symbolic.terms import FALSE, ONE, TRUE, ZERO, Term, const, make

# Nested fuses and tails make minima of many terms, which would multiply at each loop.
_MOST_FLATTENED = 8


def add(a: Term, b: Term | int) -> Term:
    return shifted(a, b) if isinstance(b, int) else total([(a, 1), (b, 1)])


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
    return make("mul", I32, (a, b) if a.order < b.order else (b, a))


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
    kept = _operands(op, a)
    for new in _operands(op, b):
        # -1 where the old operand makes the new one needless, and 1 where the new does the old.
        orders = [order_of(old, new) if op == "min" else order_of(new, old) for old in kept]
        if -1 not in orders:
            kept = [old for old, order in zip(kept, orders, strict=True) if not order] + [new]
    if len(kept) == 1:
        return kept[0]
    # With a constant taken out, min(x + 1, y + 1) and min(x, y) share their atom and can cancel.
    kept.sort(key=lambda term: [(atom.order, factor) for atom, factor in parts(term)[0].items()])
    offset = parts(kept[0])[1]
    return add(make(op, I32, tuple([add(term, -offset) for term in kept])), offset)


def _operands(op: str, term: Term) -> list[Term]:
    """Those of a min or a max of this kind, none of which makes another needless, or else the term itself."""
    is_shifted = term.op == "linear" and term.data[0] == (1,)
    inner, offset = (term.args[0], term.data[1]) if is_shifted else (term, 0)
    return (
        [shifted(arg, offset) for arg in inner.args]
        if inner.op == op and len(inner.args) <= _MOST_FLATTENED
        else [term]
    )


def minimum(a: Term, b: Term) -> Term:
    return _extremum("min", a, b)


def maximum(a: Term, b: Term) -> Term:
    return _extremum("max", a, b)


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
