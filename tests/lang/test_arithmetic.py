"""Literals and arithmetic, with values worked by hand. These need no Halide."""

import math

import numpy as np
import operator_table as table
import pytest

import refhalide as hl

# `U8(200)` is a uint8 that is known only at run time.
VALUES = {
    "U8(200) + I8(0)": ("int8", -56),
    "U8(200) < I8(0)": ("bool", True),
    "U32(1) + I8(-2)": ("int32", -1),
    "I64(3) + F16(1)": ("float16", 4),
    "F16(1) + BF16(2)": ("bfloat16", 3),
    "U1(1) + U1(1)": ("bool", False),
    "U1(1) + U8(1)": ("uint8", 2),
    "cast(Bool(), I32(2))": ("bool", False),
    "cast(Bool(), F32(2))": ("bool", False),
    "cast(Bool(), F32(0.5))": ("bool", False),
    "cast(Bool(), I32(3))": ("bool", True),
    "U8(255) << I32(1)": ("uint32", 510),
    "U8(255) + 1": ("uint8", 0),
    "U8(255) + np.int64(1)": ("uint8", 0),
    "np.uint8(2) * U8(200)": ("uint8", 144),
    "U8(255) + Expr(1)": ("int32", 256),
    "min(U8(9), 3)": ("int32", 3),
    "saturating_add(U8(255), 1)": ("int32", 256),
    "clamp(U8(9), 0, 255)": ("uint8", 9),
    "select(U1(0), U8(1), 300)": ("uint8", 44),
    "select(U1(1), 1, 2.5)": ("float32", 1),
    "u8(300)": ("uint8", 44),
    "U32(3) * 2654435761": ("int64", 7963307283),
    "U64(1) + 2**63": ("uint64", 2**63 + 1),
    "Expr(2**63)": ("uint64", 2**63),
    "u64(2**63 + 1)": ("uint64", 2**63 + 1),
    "F64(0) + 0.1": ("float64", 0.10000000149011612),
    "cast(Float(64), 0.1)": ("float64", 0.10000000149011612),
    "f64(0.1)": ("float64", 0.1),
    "F16(1) + 0.5": ("float32", 1.5),
    "I32(7) // -2": ("int32", -3),
    "F32(-7) // 2": ("float32", -4),
    "U8(20) ** 2": ("uint8", 144),
    "I32(2) ** -1": ("int32", 0),
    "2 ** I32(3)": ("float32", 8),
    "sqrt(I64(16))": ("float32", 4),
    "I32(-7) / I32(2)": ("int32", -4),
    "I32(-7) / I32(-2)": ("int32", 4),
    "I32(-7) % I32(-2)": ("int32", 1),
    "I32(7) / I32(0)": ("int32", 0),
    "I32(7) % I32(0)": ("int32", 0),
    "I32(-(2**31)) % I32(-1)": ("int32", 0),
    "I8(-128) / I8(-1)": ("int8", -128),
    "div_round_to_zero(I32(-7), 2)": ("int32", -3),
    "mod_round_to_zero(I32(-7), 2)": ("int32", -1),
    "I8(100) * 2 / 2": ("int8", -28),
    "I32(8) << I32(-1)": ("int32", 4),
    "I32(8) >> -1": ("int32", 16),
    "I32(-7) >> 1": ("int32", -4),
    "F32(1.5) << 2": ("float32", 6),
    "abs(I8(-128))": ("uint8", 128),
    "absd(I8(-128), I8(127))": ("uint8", 255),
    "abs(I32(0)) - 1": ("uint32", 2**32 - 1),
    "i32(F32(-2.75))": ("int32", -2),
    "u8_sat(F32(300.75))": ("uint8", 255),
    "u8_sat(F32(-1.5))": ("uint8", 0),
    "i32_sat(F32(3e9))": ("int32", 2**31 - 1),
    "round(F32(0.5))": ("float32", 0),
    "round(F32(1.5))": ("float32", 2),
    "round(F32(-2.5))": ("float32", -2),
    "fract(F32(-1.25))": ("float32", -0.25),
    "F32(-5.5) % 2": ("float32", 0.5),
    "F32(5.5) % -2": ("float32", -0.5),
    "F32(5.5) % 0": ("float32", math.nan),
    "(F32(2**-20) + 1024) - 1024": ("float32", 0),
    "min(F32(nan), 1.0)": ("float32", 1),
    "max(1.0, F32(nan))": ("float32", math.nan),
    "F32(nan) != F32(nan)": ("bool", True),
    "lerp(U8(0), U8(255), 0.5)": ("uint8", 127),
    "lerp(U8(10), U8(20), U8(64))": ("uint8", 13),
    "saturating_add(U8(250), U8(11))": ("uint8", 255),
    "saturating_sub(U8(3), U8(6))": ("uint8", 0),
    "widening_add(U8(250), U8(11))": ("uint16", 261),
    "widening_sub(U8(3), U8(6))": ("int16", -3),
    "widening_mul(U8(250), I8(-2))": ("int16", -500),
    "halving_add(U8(250), U8(11))": ("uint8", 130),
    "halving_add(I32(-3), 0)": ("int32", -2),
    "rounding_halving_add(U8(250), U8(11))": ("uint8", 131),
    "halving_sub(U8(3), U8(6))": ("uint8", 254),
    "rounding_shift_right(I8(-5), 1)": ("int8", -2),
    "rounding_shift_right(I8(127), 1)": ("int8", 64),
    "mul_shift_right(U8(255), U8(255), 4)": ("uint8", 255),
    "rounding_mul_shift_right(I16(-32768), I16(-32768), 15)": ("int16", 32767),
    "mul_shift_right(U64(2**63), U64(6), 64)": ("uint64", 3),
    "mux(I32(-1), [4, 5, 6])": ("int32", 6),
    "mux(F32(0.5), [4, 5, 6])": ("int32", 6),
    "clamp(I32(3), 5, 2)": ("int32", 5),
    "count_leading_zeros(U8(0))": ("uint8", 8),
    "cast(Float(16), I32(2049))": ("float16", 2048),
    "cast(Float(16), I32(2051))": ("float16", 2052),
    "cast(Float(16), I32(70000))": ("float16", math.inf),
    "cast(Float(16), F64(1 + 2**-11 + 2**-40))": ("float16", 1 + 2**-10),
    "cast(BFloat(16), I32(257))": ("bfloat16", 256),
    "cast(BFloat(16), I32(259))": ("bfloat16", 260),
    "cast(BFloat(16), I64(2**60 + 2**52 + 1))": ("bfloat16", 2**60 + 2**53),
    "F16(2048) + F16(1) + F16(1)": ("float16", 2048),
    "BF16(256) + BF16(1) + BF16(1)": ("bfloat16", 256),
    "widening_add(BF16(256), BF16(1))": ("float32", 257),
}
REFUSED = [
    *["U8(1) + 256", "U8(1) + -1", "U8(1) < 256", "F32(1) + 16777217", "U1(1) * 2", "U8(1) & I8(1)", "F32(1) & U8(1)"],
    *["U32(1) & 0xFFFFFFFF", "clamp(U8(1), 0, 300)", "select(U1(1), U8(1), U16(1))", "select(U1(1), I32(1), 2.5)"],
    *["select(I32(1), 1, 2)", "lerp(I64(0), I64(1), 0.5)", "lerp(U8(0), U8(1), I8(1))", "lerp(U8(0), U16(1), 0.5)"],
    *["Expr(2**64)", "reinterpret(UInt(16), U8(1))"],
]


def evaluate(text):
    names = table.namespace(hl)
    for name in map(str.upper, table.TYPES):
        names[name] = lambda value, type_=names[name]: hl.Expr(hl.Param(type_, value))
    return eval(text, {**names, "np": np, "nan": math.nan})


@pytest.mark.filterwarnings("ignore:The literal 0.1")
@pytest.mark.parametrize("text", VALUES)
def test_type_and_value(text, realize):
    value = evaluate(text)
    np.testing.assert_equal((str(value.type()), realize(hl.Func(value)).item()), VALUES[text])


@pytest.mark.parametrize("text", REFUSED)
def test_refused(text):
    with pytest.raises(hl.HalideError):
        evaluate(text)


def test_an_inexact_float_literal_warns():
    with pytest.warns(RuntimeWarning, match="becomes the float32"):
        hl.Expr(0.123)


def test_python_builtins_do_not_apply_to_expressions():
    with pytest.raises(ValueError, match="no truth value"):
        bool(hl.Var() > 0)
    with pytest.raises(TypeError):
        abs(hl.Var() + 1)
