"""Random expressions replay to the oracle's values. Whole pipelines are too slow to reach each operator often."""

import random

import pytest

import conformance
import refhalide as hl
from conformance.fuzz.generation import data, values
from conformance.fuzz.generation.arithmetic import Arithmetic, any_type
from conformance.fuzz.generation.dice import Dice
from conformance.fuzz.generation.profiles import profile_for

BLOCK, POINTS = 200, 48


def random_expression(dice):
    x, f, type_ = hl.Var("x"), hl.Func("f"), any_type(dice, profile_for())

    def operand():
        # Mostly of the result's own type, since widened data never comes near its limits.
        held = type_ if dice.percent(70) else any_type(dice, profile_for())
        return values.of_data(data.buffer(dice, held, [0], [POINTS], tame=True)[x])

    f[x] = Arithmetic(dice, profile_for(), operand).value(type_, dice.between(1, 2)).expr
    return f


@pytest.mark.parametrize("start", range(0, 800, BLOCK))
def test_seeded_expressions(start):
    for seed in range(start, start + BLOCK):
        dice = Dice(random.Random(seed).randrange)
        # A few points are stepped through as scalars, and many are batched as arrays.
        report = conformance.check(random_expression(dice), [dice.pick((8, POINTS))], full=True)
        assert report, f"seed {seed}: {report}"
