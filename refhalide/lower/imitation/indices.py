"""Halide bounds a Func's index as it was written: `x - x` over 0..2 is -2..2. An input's it first simplifies."""

from refhalide.ir.types import I32
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.terms import Term, walk


def would_cancel(op: str, args: tuple[Term, ...]) -> bool:
    """Whether simplifying this sum or difference would cancel a part of a variable."""
    if not (alg.is_index(args[0]) and alg.is_index(args[1])):
        return False
    left, right = (alg.parts(arg)[0] for arg in args)
    sign = 1 if op == "add" else -1
    return any(atom.op == "symbol" and left.get(atom, 0) * factor * sign < 0 for atom, factor in right.items())


def cancelled(index: Term) -> Term:
    if index.op not in ("add", "sub", "linear") or index.reads:
        return index
    return alg.apply(index.op, I32, tuple([cancelled(arg) for arg in index.args]), index.data)


def is_tightened_by_simplifying(index: Term) -> bool:
    """Halide simplifies a stage that has specializations. That seldom gets rid of a remainder."""
    return not any(term.op == "mod" for term in walk([index]))
