"""Constant folding in every type, by the kernels that a run would use."""

import random
from collections.abc import Callable

import numpy as np

from refhalide.ir.operators import EFFECTS
from refhalide.kernels.table import kernel_for
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.terms import Term, const, walk

_SAMPLES = 60
_SCALES = (3, 300, 1 << 22)


def folded(root: Term) -> Term:
    """With each part that is made of constants alone replaced by its value."""
    if not root.args:
        return root
    done: dict[Term, Term] = {}
    for term in walk([root]):
        done[term] = rebuilt(term, tuple([done[arg] for arg in term.args]))
    return done[root]


def rebuilt(term: Term, args: tuple[Term, ...]) -> Term:
    """The term's operation on other operands, simplified."""
    made = term if args == term.args else alg.apply(term.op, term.type, args, term.data)
    if not made.args or not made.is_constant:
        return made
    operands = tuple([folded(arg) for arg in made.args])
    made = alg.apply(made.op, made.type, operands, made.data)
    if not made.args:
        return made
    kernel = kernel_for(made.op, made.type, tuple([arg.type for arg in made.args]))
    with np.errstate(all="ignore"):
        value = kernel(*[np.array(arg.data).astype(arg.type.dtype)[()] for arg in made.args])
    return const(float(value) if made.type.is_float else int(value), made.type)


def largest_sample(root: Term, is_small: Callable[[Term], bool] = lambda leaf: False) -> float:
    """The greatest magnitude that the term has on some values of its unknowns, of every size unless `is_small`.

    Where no limit can be proved, this tells a term that has none from one that the prover cannot follow.
    """
    chance, terms = random.Random(0), walk([root])
    largest = 0.0
    for _ in range(_SAMPLES):
        values: dict[Term, Term] = {}
        for term in terms:
            args = tuple([values[arg] for arg in term.args])
            if term.op in ("symbol", "param", "field", "load", "undef"):
                scale = _SCALES[0] if is_small(term) else chance.choice(_SCALES)
                number = chance.randint(max(-scale, term.type.min), min(scale, term.type.max))
                values[term] = const(float(number) if term.type.is_float else number, term.type)
            elif term.op in EFFECTS or term.op == "at_most":
                values[term] = args[term.op in ("print", "require")]
            else:
                values[term] = rebuilt(term, args)
        largest = max(largest, abs(values[root].data))
    return largest
