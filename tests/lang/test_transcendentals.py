"""Functions with no exact result: within one step of the true value here, and within a stated bound of Halide."""

import math

import numpy as np
import operator_table as table
import pytest
from operator_checks import accepted, differences, in_halide, where_defined

import refhalide as hl

RANGES = {"asin": (-1, 1), "acos": (-1, 1), "atanh": (-0.99, 0.99), "acosh": (1, 100), "pow": (0.01, 4)}
RANGES |= dict.fromkeys(("log", "inverse", "inverse_sqrt"), (0.01, 100))
# Against Halide, in units in the last place. The rest get 2.
HALIDE_ULPS = {"tanh": 4, "exp": 4, "log": 4, "erf": 8, "pow": 32, "fast_exp": 64, "fast_pow": 64}
HALIDE_ULPS |= dict.fromkeys(("fast_inverse", "fast_inverse_sqrt"), 2**13)
# These pass through zero with an error that does not shrink there.
HALIDE_ABSOLUTE = dict.fromkeys(("fast_sin", "fast_cos", "fast_log"), 1e-5)
TRUE_VALUES = {"erf": np.vectorize(math.erf), "inverse": lambda a: 1 / a, "inverse_sqrt": lambda a: 1 / np.sqrt(a)}


def function_of(text):
    return text.partition("(")[0]


def signatures(name):
    return [pair for text in table.TRANSCENDENTAL for pair in accepted([text], [(name,) * (1 + ("b)" in text))])]


def sampled(text, types):
    low, high = RANGES.get(function_of(text).removeprefix("fast_"), (-10, 10))
    columns = np.random.default_rng(0).uniform(low, high, (len(types), 500)).astype(table.dtype(types[0]))
    return [(column.view("u4") & 0xFFFF0000).view("f4") if types[0] == "bf16" else column for column in columns]


@pytest.mark.parametrize("name", [*table.FLOATS, "u8", "i64"])
def test_oracle_and_executor_are_within_a_step_of_extended_precision(name):
    problems = []
    for text, types in signatures(name):
        columns = [np.concatenate(pair) for pair in zip(table.combinations(types), sampled(text, types), strict=True)]
        case, in_oracle = where_defined(text, types, columns)
        function = function_of(text).removeprefix("fast_")
        with np.errstate(all="ignore"):
            operands = [column.astype(in_oracle.dtype).astype(np.longdouble) for column in case[2]]
            expected = (TRUE_VALUES.get(function) or getattr(np, function))(*operands).astype(in_oracle.dtype)
        # In float64 the host's maths library has the last word.
        bound = 4 if in_oracle.dtype == np.float64 else 1
        for actual in [in_oracle, *(table.compute(hl, [case], lanes)[0][1] for lanes in (1, 8))]:
            problems += differences(case, actual, expected, bound)
    assert not problems


@pytest.mark.parametrize("name", table.FLOATS)
def test_halide_is_within_its_bound(name, halide):
    pairs = [pair for pair in signatures(name) if not (name == "f16" and "fast_inverse" in pair[0])]
    rows, problems = [where_defined(*pair, sampled(*pair)) for pair in pairs], []
    for (case, expected), (_, actual) in zip(rows, in_halide("compute", [case for case, _ in rows]), strict=True):
        function = function_of(case[0])
        if function in HALIDE_ABSOLUTE:
            np.testing.assert_allclose(actual, expected, rtol=0, atol=HALIDE_ABSOLUTE[function], err_msg=function)
        else:
            problems += differences(case, actual, expected, HALIDE_ULPS.get(function, 2))
    assert not problems
