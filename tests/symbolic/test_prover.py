"""The algebra, the prover and the intervals, held to brute force on random terms."""

import itertools
import math
import random

import pytest

from refhalide.ir.types import BOOL, F32, I16, I32, U8
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.constants import folded, largest_sample
from refhalide.symbolic.correlations import CorrelatedIntervals, DecidedIntervals
from refhalide.symbolic.facts import Facts
from refhalide.symbolic.intervals import Intervals
from refhalide.symbolic.monotonicity import step_bounds
from refhalide.symbolic.terms import ZERO, const, make, symbol

POINTS = [dict(zip("xyz", point, strict=True)) for point in itertools.product(range(-5, 7), range(-4, 5), (-3, 0, 2))]
IN_PYTHON = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "div": lambda a, b: a // b,
    "mod": lambda a, b: a % b,
    "min": min,
    "max": max,
    "le": lambda a, b: a <= b,
    "eq": lambda a, b: a == b,
    "select": lambda c, a, b: a if c else b,
    "and": lambda a, b: a and b,
    "not": lambda a: not a,
}


def tree(chance, depth):
    """An expression as nested tuples, which the algebra has not touched."""
    if not depth or chance.random() < 0.15:
        return chance.choice(["x", "x", "y", "z", chance.randint(-4, 6)])
    op = chance.choice(["add", "sub", "sub", "min", "max", "mul", "div", "mod", "select"])
    if op in ("mul", "div", "mod"):
        return op, tree(chance, depth - 1), chance.choice([2, 3, 4] + [-2] * (op == "mul"))
    arms = tree(chance, depth - 1), tree(chance, depth - 1)
    return (op, condition(chance), *arms) if op == "select" else (op, *arms)


def condition(chance):
    return chance.choice(["le", "le", "eq"]), tree(chance, 1), tree(chance, 1)


def value_of(node, point):
    if not isinstance(node, tuple):
        return point.get(node, node)
    return IN_PYTHON[node[0]](*[value_of(each, point) for each in node[1:]])


def term_of(node, symbols, backwards=False):
    if not isinstance(node, tuple):
        return symbols[node] if isinstance(node, str) else const(node)
    step = -1 if backwards else 1
    args = [term_of(each, symbols, backwards) for each in node[1:][::step]][::step]
    return alg.apply(node[0], BOOL if node[0] in ("le", "eq") else I32, tuple(args))


def at(term, point):
    if term.op in ("const", "symbol"):
        return term.data if term.op == "const" else point[term.data]
    args = [at(arg, point) for arg in term.args]
    if term.op == "linear":
        return sum(factor * arg for factor, arg in zip(term.data[0], args, strict=True)) + term.data[1]
    return IN_PYTHON[term.op](*args)


def cases(seed, count=60):
    chance = random.Random(seed)
    for _ in range(count):
        symbols = {name: symbol(name) for name in "xyz"}
        node = tree(chance, 3)
        yield chance, symbols, node, term_of(node, symbols)


@pytest.mark.parametrize("seed", range(5))
def test_a_term_keeps_its_value_and_its_limits_hold(seed):
    limited = 0
    for _, symbols, node, term in cases(seed):
        values = [value_of(node, point) for point in POINTS]
        assert [at(term, point) for point in POINTS] == values, node
        assert max(values) <= alg.upper_limit(term), node
        limited += alg.upper_limit(term) < math.inf
        least, most = step_bounds(term, symbols["x"])
        assert all(
            least <= value_of(node, p | {"x": p["x"] + 1}) - v <= most for p, v in zip(POINTS, values, strict=True)
        )
    assert limited > 10


@pytest.mark.parametrize("seed", range(5))
def test_what_follows_from_facts_holds_wherever_they_do(seed):
    gained = 0
    for chance, symbols, node, term in cases(seed):
        known = [condition(chance), ("le", chance.choice("xyz"), chance.randint(-2, 4)), ("le", "y", "x")]
        facts = Facts().given(alg.both(*[term_of(each, symbols) for each in known]))
        simplified, limit = facts.simplified(term), facts.upper_limit(term)
        for point in [point for point in POINTS if all(value_of(each, point) for each in known)]:
            assert at(simplified, point) == value_of(node, point) <= limit, (node, known, point)
        gained += limit < alg.upper_limit(term)
    assert gained > 5


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("kind", [Intervals, DecidedIntervals, CorrelatedIntervals])
def test_an_interval_holds_every_value(seed, kind):
    for chance, symbols, node, term in cases(seed):
        first, extent = chance.randint(-5, 3), chance.randint(1, 4)
        y = symbols["y"]
        low, high = kind({symbols["x"]: (alg.add(y, first), alg.add(y, first + extent))}).of(term)
        for point in [point for point in POINTS if first <= point["x"] - point["y"] <= first + extent]:
            assert at(low, point) <= value_of(node, point) <= at(high, point), (node, point)


@pytest.mark.parametrize("seed", range(3))
def test_nothing_depends_on_the_order_in_which_terms_were_made(seed):
    def spelled(term):
        return term.op, term.data, [spelled(arg) for arg in term.args]

    for _, _, node, term in cases(seed, 150):
        other = term_of(node, {name: symbol(name) for name in "zyx"}, backwards=True)
        assert (spelled(other), alg.upper_limit(other)) == (spelled(term), alg.upper_limit(term))


@pytest.mark.parametrize(
    ("node", "expected"),
    [
        (("sub", "x", ("mod", "x", 3)), (0, 9)),
        (("sub", "x", ("min", "x", 3)), (0, 7)),
        (("sub", "x", ("mul", ("div", "x", 4), 4)), (0, 3)),
        (("sub", "x", ("div", "x", 2)), (0, 5)),
        (("add", "x", ("mod", "x", 2)), (0, 10)),
        (("select", ("le", 1, "x"), ("sub", "x", 1), 0), (0, 9)),
    ],
)
def test_correlated_terms_have_their_exact_range(node, expected):
    x = symbol("x")
    low, high = CorrelatedIntervals({x: (ZERO, const(10))}).of(term_of(node, {"x": x}))
    assert (low.data, high.data) == expected


def test_constants_fold_in_every_type():
    wrapped = make("add", U8, (const(200, U8), const(100, U8)))
    scaled = make("mul", F32, (make("cast", F32, (wrapped,)), const(0.25, F32)))
    assert folded(make("cast", I16, (scaled,))) is const(11, I16)


def test_samples_tell_a_term_with_no_limit_from_one_that_is_hard_to_bound():
    x = symbol("x")
    assert largest_sample(x) > 2**17
    assert largest_sample(make("mul", F32, (make("sin", F32, (make("cast", F32, (x,)),)), const(4.0, F32)))) <= 4
