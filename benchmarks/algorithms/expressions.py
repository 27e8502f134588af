"""Random expressions of mixed types, as Python text."""

import random
from collections.abc import Callable

INTEGERS = ("i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64")
FLOATS = ("f32", "f32", "f64", "f16", "bf16")
TYPES = (*INTEGERS, "u8", "i16", *FLOATS, "u1")

# `a` and `b` stand for numbers, `i` and `j` for integers, `n` and `m` for narrow integers of one type, `f` for a
# float, `c` and `d` for conditions, and `k` for a small literal. Divisors and shifts keep clear of traps.
_ANY_NUMBER = (
    "({a} + {b})", "({a} + {b})", "({a} - {b})", "({a} - {b})", "({a} * {b})", "({a} + {k})", "({k} - {a})",
    "({a} * {k})", "(-{a})", "hl.min({a}, {b})", "hl.max({a}, {b})", "hl.abs({a})", "hl.absd({a}, {b})",
    "hl.clamp({a}, {k}, 100)", "choose({c}, {a}, {b})", "hl.select({c}, {a}, {k})", "({a} ** 2)",
)  # fmt: skip
_INTEGER = (
    "({i} / {j})", "({i} % {j})", "({i} / {k})", "({i} % {k})", "({i} // {j})", "({i} & {j})", "({i} | {j})",
    "({i} ^ {j})", "(~{i})", "({i} >> {k})", "({i} << {k})", "({i} >> (hl.i8({j}) % 7 - 3))",
    "({i} << (hl.u8({j}) & 7))", "hl.popcount({i})", "hl.count_leading_zeros({i})", "hl.count_trailing_zeros({i})",
    "hl.div_round_to_zero({i}, hl.cast({i}.type(), {k}))", "hl.mod_round_to_zero({i}, hl.cast({i}.type(), {k}))",
    "hl.saturating_add({i}, {j})", "hl.saturating_sub({i}, {j})", "hl.halving_add({i}, {j})",
    "hl.halving_sub({i}, {j})", "hl.rounding_halving_add({i}, {j})", "hl.rounding_shift_right({i}, {k})",
    "hl.widening_add({n}, {m})", "hl.widening_sub({n}, {m})", "hl.widening_mul({n}, {m})",
    "hl.widening_shift_left({n}, {k})", "hl.mul_shift_right({n}, {m}, {k})",
    "hl.rounding_mul_shift_right({n}, {m}, {k})", "hl.lerp({n}, {m}, hl.u8({j}))", "hl.mux({j} % 4, [{n}, {m}, ~{n}])",
    "hl.reinterpret(hl.Int(16), hl.u16({i}))", "hl.concat_bits([{n}, {m}])",
)  # fmt: skip
_FLOAT = (
    "({f} / (hl.abs({a}) + 1))", "({f} * 0.375)", "({a} + 0.5)", "hl.sqrt(hl.abs({f}))", "hl.floor({f})",
    "hl.ceil({f})", "hl.trunc({f})", "hl.round(hl.f32({f}))", "hl.fract({f})", "(hl.f32({f}) % 4)", "({f} // {k})",
)  # fmt: skip
_CONDITION = (
    "({a} < {b})", "({a} <= {b})", "({a} > {b})", "({a} >= {k})", "({a} == {b})", "({a} != {k})", "({i} % 2 == 0)",
    "({c} & {d})", "({c} | {d})", "({c} ^ {d})", "(~{c})",
)  # fmt: skip


class Expressions:
    """`type_of` gives the type of a text, or None if the language refuses it. `leaf` makes a read or a variable."""

    def __init__(self, rng: random.Random, type_of: Callable[[str], str | None], leaf: Callable[[], str]) -> None:
        self._rng, self._type_of, self._leaf = rng, type_of, leaf

    def number(self, depth: int) -> str:
        if depth <= 0:
            text = self._leaf()
            return self.convert("u8", text) if self._type_of(text) == "u1" else text
        if self._rng.random() < 0.15:
            return self.convert(self._rng.choice(INTEGERS + FLOATS), self.number(depth - 1))
        return self._from(self._rng.choices((_ANY_NUMBER, _INTEGER, _FLOAT), (9, 9, 3))[0], depth)

    def condition(self, depth: int) -> str:
        return self._from(_CONDITION if depth > 0 else _CONDITION[:7], depth)

    def typed(self, type_: str, depth: int) -> str:
        return self.condition(depth) if type_ == "u1" else self.convert(type_, self.number(depth))

    def convert(self, type_: str, text: str) -> str:
        source = self._type_of(text)
        if source == type_:
            return text
        if type_ in ("f16", "bf16"):
            # Keeps clear of infinity, and of Halide's double rounding from the wide types.
            return f"hl.cast({type_.upper()}, hl.clamp(hl.f32({text}), -15, 15))"
        saturates = type_ in INTEGERS and (source in FLOATS or self._rng.random() < 0.3)
        return f"hl.{'saturating_cast' if saturates else 'cast'}({type_.upper()}, {text})"

    def _from(self, templates: tuple[str, ...], depth: int) -> str:
        while True:
            template, narrow = self._rng.choice(templates), self._rng.choice(("i8", "u8", "i16", "u16", "u32"))
            parts = {key: self._part(key, narrow, depth - 1) for key in "abijnmfcdk" if f"{{{key}}}" in template}
            text = template.format(**parts)
            if self._type_of(text):
                return text

    def _part(self, key: str, narrow: str, depth: int) -> str:
        if key == "k":
            return str(self._rng.randint(1, 7))
        if key in "cd":
            return self.condition(depth)
        text = self.number(depth - (self._rng.random() < 0.3))
        if key in "nm":
            return self.convert(narrow, text)
        wanted = INTEGERS if key in "ij" else FLOATS if key == "f" else TYPES
        return text if self._type_of(text) in wanted else self.convert(self._rng.choice(wanted), text)
