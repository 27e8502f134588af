"""Linear forms: sums of atoms with whole coefficients, in one normal form."""

from collections.abc import Iterable, Mapping
from operator import attrgetter

from refhalide.ir.types import I32
from refhalide.symbolic.terms import Term, const, make

_ORDER = attrgetter("order")


def parts(term: Term) -> tuple[dict[Term, int], int]:
    """The coefficients and the constant of a term, seen as a linear form."""
    if term.op == "linear":
        return dict(zip(term.args, term.data[0], strict=False)), term.data[1]
    return ({}, term.data) if term.op == "const" else ({term: 1}, 0)


def linear(coefficients: Mapping[Term, int], constant: int) -> Term:
    atoms = [atom for atom, factor in coefficients.items() if factor]
    if not atoms:
        return const(constant)
    if len(atoms) > 1:
        atoms.sort(key=_ORDER)
    elif constant == 0 and coefficients[atoms[0]] == 1:
        return atoms[0]
    return make("linear", I32, tuple(atoms), (tuple([coefficients[atom] for atom in atoms]), constant))


def total(scaled: Iterable[tuple[Term, int]], constant: int = 0) -> Term:
    return linear(*summed(scaled, constant))


def summed(scaled: Iterable[tuple[Term, int]], constant: int = 0) -> tuple[dict[Term, int], int]:
    """As `total`, without making a term of it. Some coefficients may be zero."""
    coefficients: dict[Term, int] = {}
    for term, scale in scaled:
        if term.op == "linear":
            factors, offset = term.data
            constant += scale * offset
            for atom, factor in zip(term.args, factors, strict=False):
                coefficients[atom] = coefficients.get(atom, 0) + scale * factor
        elif term.op == "const":
            constant += scale * term.data
        else:
            coefficients[term] = coefficients.get(term, 0) + scale
    return coefficients, constant


def shifted(term: Term, offset: int) -> Term:
    """The term plus a number."""
    if not offset:
        return term
    if term.op == "const":
        return const(term.data + offset)
    if term.op != "linear":
        return make("linear", I32, (term,), ((1,), offset))
    factors, constant = term.data
    if constant + offset == 0 and factors == (1,):
        return term.args[0]
    return make("linear", I32, term.args, (factors, constant + offset))
