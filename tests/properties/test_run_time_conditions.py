"""Random schedules under conditions that the random algorithms lack: on data, and on a Param that the values use."""

import random

import refhalide as hl
from conformance.fuzz.generation import data
from conformance.fuzz.generation.dice import Dice
from conformance.fuzz.generation.profiles import profile_for
from conformance.fuzz.generation.requests import Freedom, fitted_request
from conformance.fuzz.generation.schedules import Schedules
from conformance.support.settings import Settings
from conformance.verdict.checking import check_request
from refhalide.ir.types import U8

x, y = hl.vars("x y")
SEEDS = range(25)


def random_image(dice):
    return hl.BoundaryConditions.repeat_edge(data.buffer(dice, U8, [0, 0], [9, 5], tame=True))


def verdict_under_a_random_schedule(dice, f, condition=None):
    requests = []

    def finish(pipeline):
        if condition is not None:
            pipeline.outputs()[0].specialize(condition)
        requests.append(fitted_request(dice, pipeline, Freedom()))

    Schedules(hl.Pipeline(f), profile_for()).draw(dice, finish)
    return check_request(requests[-1], ["replay"], Settings(full=True))


def test_a_predicate_on_data():
    for seed in SEEDS:
        dice = Dice(random.Random(seed).randrange)
        image, f, r = random_image(dice), hl.Func("f"), hl.RDom([(-1, 4)], "r")
        r.where(image[x + r, y] < dice.between(64, 192))
        f[x, y] = hl.u16(image[x, y])
        f[x, y] += hl.u16(image[x, y + r]) + 1
        report = verdict_under_a_random_schedule(dice, f)
        assert report, f"seed {seed}: {report}"


def test_a_specialization_that_simplifies_the_values():
    for seed in SEEDS:
        dice = Dice(random.Random(seed).randrange)
        f, g, reach = hl.Func("f"), hl.Func("g"), hl.Param(hl.Int(32), "reach", dice.below(3))
        g[x, y] = hl.u16(random_image(dice)[x, y]) * 3
        f[x, y] = g[x + reach, y] + hl.select(reach == 1, g[x, y - 1], g[x, y + 1]) * 5
        report = verdict_under_a_random_schedule(dice, f, reach == dice.below(3))
        assert report, f"seed {seed}: {report}"
