"""The type of every operator and intrinsic on every pair of types and beside literals, and what is refused."""

import re

import operator_table as table
from operator_checks import in_halide

import refhalide as hl

TWO_OPERANDS = [
    *table.BINARY,
    *table.WIDEN_RIGHT,
    *[text for text in table.TRANSCENDENTAL if "b)" in text],
    *["a ** b", "select(a, b, b)", "select(a == a, a, b)", "clamp(a, b, b)", "unsafe_promise_clamped(a, b, b)"],
    *["lerp(a, a, b)", "lerp(a, b, 0.5)", "mux(a, [b, b])", "mux(0, [a, b])", "extract_bits(U8, a, b)"],
    *["mul_shift_right(a, a, b)", "rounding_mul_shift_right(a, b, 1)", "require(a, b)"],
]
ONE_OPERAND = [*table.UNARY, *table.CASTS, *[text for text in table.TRANSCENDENTAL if "b)" not in text]]
LITERALS = ["0", "1", "(-1)", "3", "255", "256", "16777217", "(2**31)", "(2**40)", "0.5", "2.0", "True"]
_FOR_INTEGERS = re.compile(r"shift|<<|>>|[&|^]|saturating_[as]|halving|extract_bits|widening_mul")


def documented(text, types, theirs, ours):
    """The differences that docs/reference/differences.md lists."""
    has_float = any(name in table.FLOATS for name in types) or "0.5" in text or "2.0" in text
    if theirs is None:
        return "clamp" in text and ours.endswith("float16")
    if _FOR_INTEGERS.search(text) and has_float:
        return ours is None or text.startswith("widening_mul")
    return theirs in ("uint2", "bfloat32") or theirs.endswith("128")


def check(cases):
    results = zip(cases, in_halide("result_types", cases), table.result_types(hl, cases), strict=True)
    assert not [
        (*case, *answers) for case, *answers in results if answers[0] != answers[1] and not documented(*case, *answers)
    ]


def test_one_operand(halide):
    check([(text, (a,)) for text in ONE_OPERAND for a in table.TYPES])


def test_mixed_types(halide):
    check([(text, (a, b)) for text in TWO_OPERANDS for a in table.TYPES for b in table.TYPES])


def test_literals_on_either_side(halide):
    right = [re.sub(r"\bb\b", literal, text) for text in TWO_OPERANDS for literal in LITERALS]
    left = [re.sub(r"\bb\b", "a", re.sub(r"\ba\b", literal, text)) for text in TWO_OPERANDS for literal in LITERALS]
    check([(text, (a,)) for text in right + left for a in table.TYPES])
