"""Faults of Halide 21 that the other tests step around. The right values are worked by hand or by numpy."""

import math
from importlib.metadata import version

import numpy as np
import operator_table as table
import pytest
from operator_checks import in_halide, ulps, where_defined

import refhalide as hl

# text, operand types, operands, the right value
FAULTS = [
    ("a <= b", ("f32", "f32"), (0, math.nan), False),
    ("a >= b", ("f64", "f64"), (0, math.nan), False),
    ("sqrt(a)", ("f16",), (-1,), math.nan),
    ("round(a)", ("f16",), (math.inf,), math.inf),
    ("round(a)", ("bf16",), (2.0**31,), 2.0**31),
    ("saturating_cast(F64, a)", ("f32",), (math.nan,), math.nan),
    ("cast(BF16, a)", ("i32",), (2**24 + 2**16 + 1,), 2**24 + 2**17),
    ("extract_bits(I16, a, b)", ("i8", "i8"), (-1, -1), 255 << 1),
    ("lerp(a, b, c)", ("u8", "u8", "u64"), (128, 0, 2**60 + 2**36 + 1), 120),
    ("exp(a)", ("f32",), (2.0**31,), math.inf),
    ("log(a)", ("f32",), (math.inf,), math.inf),
    ("erf(a)", ("f32",), (2.0**31,), 1),
    ("pow(a, b)", ("f32", "f32"), (0, -1), math.inf),
]
CASES = [
    (text, types, [np.full(16, value, table.dtype(name)) for name, value in zip(types, operands, strict=True)])
    for text, types, operands, _ in FAULTS
]


@pytest.mark.parametrize("row", range(len(FAULTS)), ids=[f"{text} {types[0]}" for text, types, *_ in FAULTS])
def test_refhalide_gives_the_right_value(row):
    np.testing.assert_array_equal(where_defined(*CASES[row])[1], FAULTS[row][-1])
    np.testing.assert_array_equal(table.compute(hl, [CASES[row]])[0][1], FAULTS[row][-1])


def test_halide_still_gives_a_wrong_one(real_halide):
    if version("halide") != "21.0.0":
        pytest.skip("the faults were confirmed on 21.0.0")
    results = zip(FAULTS, in_halide("compute", CASES), strict=True)
    assert not [fault for fault, (_, actual) in results if not ulps(actual, np.full_like(actual, fault[-1])).any()]
