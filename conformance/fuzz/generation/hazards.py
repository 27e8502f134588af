"""Expressions that are undefined on some data, for testing what is done about that."""

from collections.abc import Callable
from typing import Any

import numpy as np

import refhalide as hl
from conformance.fuzz.generation import values as v
from conformance.fuzz.generation.dice import Dice
from conformance.fuzz.generation.values import Value
from refhalide.ir.types import I32, U8

# Each takes an int32 from 0 to 255, and has no meaning for a few of those.
_HAZARDS: list[Callable[[hl.Expr], Any]] = [
    lambda byte: byte * 9_000_000,
    lambda byte: hl.i32(hl.i64(byte) * 9_000_000),
    lambda byte: hl.u8(hl.f32(byte) * 1.125),
    lambda byte: hl.i32(1.0 / (byte % 16)),
    lambda byte: hl.u8(byte) << hl.u8(byte % 9),
    lambda byte: (byte % 2 - 2**30 - 2**30) / (byte % 7 - 1),
    lambda byte: hl.div_round_to_zero(100, byte % 32),
    lambda byte: hl.unsafe_promise_clamped(byte, 0, 250),
    lambda byte: hl.require(byte % 64 != 9, byte),
    lambda byte: hl.lerp(hl.u8(3), hl.u8(200), hl.f32(byte) / 240),
    lambda byte: hl.fast_log(hl.f32(byte % 16)) > 1,
    lambda byte: hl.Buffer(np.arange(240, dtype=np.uint8))[byte],
    lambda byte: hl.select(byte % 16 == 0, hl.undef(hl.Int(32)), byte),
]


def hazard(dice: Dice, value: Value) -> Value:
    """Of the same type, and depending on it."""
    byte = v.converted(v.converted(value, U8), I32).expr
    return v.converted(Value(hl.u8(dice.pick(_HAZARDS)(byte))), value.type)
