"""Every exact operator and intrinsic, on every type that it takes, at edge values."""

from functools import cache

import numpy as np
import operator_table as table
import pytest
from operator_checks import accepted, differences, in_halide, where_defined

import refhalide as hl
from refhalide.ir.expr import Op, expanded, postorder
from refhalide.kernels.table import kernel_for

BATCH = 16


@cache
def rows(name):
    """(case, the oracle's values) for everything whose first operand has the type `name`."""
    unsigned = f"u{table.bits(name)}"
    other_sign = unsigned if name in table.SIGNED else f"i{max(8, table.bits(name))}"
    pairs = [
        *accepted(table.UNARY + table.CASTS, [(name,)]),
        *accepted(table.BINARY, [(name, name)]),
        *accepted([*table.SHIFTS, "widening_mul(a, b)"], [] if name in table.FLOATS else [(name, other_sign)]),
        *accepted(table.WIDEN_RIGHT, [(name, narrow) for narrow in table.TYPES]),
        *accepted(table.MULTIPLY_SHIFT, [(name, name, unsigned)]),
        *accepted(["lerp(a, b, c)"], [(name, name, weight) for weight in table.TYPES]),
        *accepted([f"extract_bits({to}, a, b)" for to in ("U8", "I16", "U64")], [(name, "i8"), (name, "u8")]),
        *accepted(["mux(a, [b, c, b + c])"], [(name, "u8", "u8")]),
        *accepted(["clamp(a, b, c)"], [(name, name, name)]),
    ]
    return [where_defined(text, types, table.combinations(types)) for text, types in pairs]


def batches(rows):
    return [rows[start : start + BATCH] for start in range(0, len(rows), BATCH)]


def halide_cannot_compile(text, types):
    return (
        ("mul_shift_right" in text and table.bits(types[0]) == 64)
        or (text.startswith("widening") and types[0] == "bf16")
        or (text.startswith("lerp") and (types[0], types[2]) in [("u1", "u1"), ("f16", "f64")])
        # Its JIT lacks the library function for this conversion.
        or (text.endswith("cast(F16, a)") and types == ("f64",))
    )


def halide_is_wrong(text, types, columns, expected):
    """The operands on which Halide gives another value. test_halide_faults.py has ours."""
    function, first = text.partition("(")[0], types[0]
    if first in table.FLOATS:
        if "<=" in text or ">=" in text:
            return np.isnan(columns[0]) | np.isnan(columns[1])
        if function == "round" and table.bits(first) == 16:
            return ~(abs(columns[0]) < 2**15)
        if text in ("a % 3", "a % -3"):
            return abs(columns[0]) > 2**15
        if expected.dtype == np.float16 or function == "saturating_cast":
            return np.isnan(expected)
    if text.endswith("cast(BF16, a)"):
        with np.errstate(over="ignore"):
            return columns[0].astype("f4") != columns[0].astype("f8")
    if function == "extract_bits":
        is_past_the_end = abs(columns[1].astype(int)) >= table.bits(first)
        return is_past_the_end | ((columns[1] < 0) & (expected.itemsize * 8 > table.bits(first)))
    return ("halving" in function and first == "u1") or (function == "lerp" and types[2] == "u64")


@pytest.mark.parametrize("name", table.TYPES)
def test_oracle_agrees_with_halide(name, halide):
    # Halide's lerp between floats is not strict, so it has a test of its own with a bound.
    exact = [row for row in rows(name) if not (row[0][0].startswith("lerp") and name in table.FLOATS)]
    problems = []
    for batch in batches([row for row in exact if not halide_cannot_compile(*row[0][:2])]):
        for (case, expected), (_, actual) in zip(batch, in_halide("compute", [case for case, _ in batch]), strict=True):
            problems += differences(case, np.where(halide_is_wrong(*case, expected), expected, actual), expected)
    assert not problems


@pytest.mark.parametrize("lanes", [1, 8])
@pytest.mark.parametrize("name", table.TYPES)
def test_executor_agrees_with_oracle(name, lanes):
    problems = []
    for batch in batches(rows(name)):
        results = table.compute(hl, [case for case, _ in batch], lanes)
        for (case, expected), (_, actual) in zip(batch, results, strict=True):
            problems += differences(case, actual, expected)
    assert not problems


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", table.TYPES)
def test_kernels_are_total_and_keep_their_type_on_scalars_and_arrays(name):
    """Here the undefined operands stay in."""
    f, *_ = table.build(hl, [case for case, _ in rows(name)])
    roots = expanded([value._as_node() for value in f.values()])
    nodes = [node for node in postorder(roots) if isinstance(node, Op)]
    signatures = {(node.name, node.type, tuple(arg.type for arg in node.args)) for node in nodes}
    short = {"bool": "u1", "bfloat16": "bf16"}
    for operation, result, operands in signatures:
        if operation in ("likely", "strict_float"):
            continue
        kernel = kernel_for(operation, result, operands)
        columns = table.combinations([short.get(t.name, f"{t.name[0]}{t.bits}") for t in operands], limit=300)
        with np.errstate(all="ignore"):
            together = kernel(*columns)
            mixed = kernel(columns[0][:1], *[column[0] for column in columns[1:]])
            apart = [kernel(*values) for values in zip(*columns, strict=True)]
        assert {together.dtype.type, mixed.dtype.type, *map(type, apart)} == {result.dtype.type}, operation
        if result.is_float or not any(t.is_float for t in operands):
            np.testing.assert_array_equal(together, apart, err_msg=f"{operation} on {operands}")


@pytest.mark.parametrize("ends", table.FLOATS)
def test_lerp_between_floats_is_within_four_steps_of_halide(ends, halide):
    rng, cases = np.random.default_rng(0), []
    for weight in ["u1", *table.UNSIGNED, *table.FLOATS]:
        if not halide_cannot_compile("lerp", (ends, ends, weight)):
            mix = table.edge_values(weight)
            mix = np.resize(mix[(mix >= 0) & (mix <= 1)] if weight in table.FLOATS else mix, 200)
            zero, one = (rng.integers(-64, 65, (2, 200)) / 64).astype(table.dtype(ends))
            cases.append(where_defined("lerp(a, b, c)", (ends, ends, weight), [zero, one, mix]))
    step = 2.0 ** -{"f16": 11, "bf16": 8, "f32": 24, "f64": 53}[ends]
    for (case, expected), (_, actual) in zip(cases, in_halide("compute", [case for case, _ in cases]), strict=True):
        np.testing.assert_allclose(actual, expected, rtol=0, atol=4 * step, err_msg=str(case[1]))
