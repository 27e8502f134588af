"""Terms as C++ expressions."""

import math
from collections import Counter
from collections.abc import Callable, Sequence

from refhalide.ir.operators import INFIX, Trait, having
from refhalide.ir.types import F32, F64, I32, Kind, ScalarType
from refhalide.support.errors import UnsupportedError
from refhalide.symbolic.terms import Term, walk

# {T} is the result's type and {W} one wide enough for any result. {a}, {b} and {c} are the operands in brackets, and
# {0}, {1} and {2} the same where they need none.
_ON_INTEGERS = {
    "div": "divide<{T}>({0}, {1})",
    "mod": "modulo<{T}>({0}, {1})",
    "div_round_to_zero": "{T}({a} / {b})",
    "mod_round_to_zero": "{T}({a} % {b})",
    "not": "{T}(~{a})",
    "abs": "{T}({a} < 0 ? 0 - {T}({0}) : {T}({0}))",
    "absd": "{T}({a} < {b} ? {T}({1}) - {T}({0}) : {T}({0}) - {T}({1}))",
    "shift_left": "shift<{T}>({0}, {1})",
    "shift_right": "shift<{T}>({0}, -int64_t({1}))",
    "rounding_shift_left": "{T}(rounded_shift<{W}>({0}, -int64_t({1})))",
    "rounding_shift_right": "{T}(rounded_shift<{W}>({0}, {1}))",
    "saturating_add": "saturate<{T}>({W}({0}) + {b}, {low}, {high})",
    "saturating_sub": "saturate<{T}>({W}({0}) - {b}, {low}, {high})",
    "saturating_cast": "saturate<{T}>({W}({0}), {low}, {high})",
    "halving_add": "{T}(({W}({0}) + {b}) >> 1)",
    "halving_sub": "{T}(({W}({0}) - {b}) >> 1)",
    "rounding_halving_add": "{T}(({W}({0}) + {b} + 1) >> 1)",
    "mul_shift_right": "saturate<{T}>(({W}({0}) * {b}) >> {c}, {low}, {high})",
    "rounding_mul_shift_right": "saturate<{T}>(rounded_shift<{W}>({W}({0}) * {b}, {2}), {low}, {high})",
    "popcount": "{T}(__builtin_popcountll({U}({0})))",
    "count_leading_zeros": "{T}({a} ? __builtin_clzll({U}({0})) - (64 - {bits}) : {bits})",
    "count_trailing_zeros": "{T}({a} ? __builtin_ctzll({U}({0})) : {bits})",
}
_ON_FLOATS = {
    **{name: name.removeprefix("fast_") + "{f}({all})" for name in having(Trait.REAL)},
    "div": "{a} / {b}",
    "mod": "{a} - {b} * floor{f}({a} / {b})",
    "abs": "fabs{f}({0})",
    "absd": "fabs{f}({a} - {b})",
    "round": "nearbyint{f}({0})",
    "fast_inverse": "1 / {a}",
    "fast_inverse_sqrt": "1 / sqrt{f}({0})",
    "saturating_cast": "{T}({0})",
}
_ON_ANY = {
    "select": "{a} ? {b} : {c}",
    "reinterpret": "with_bits_of<{T}>({S}({0}))",
    "is_nan": "isnan({0})",
    "is_inf": "bool(isinf({0}))",
    "is_finite": "isfinite({0})",
    "unsafe_promise_clamped": "{0}",
    "at_most": "{0}",
}
_WIDENING = ("widening_", "widen_right_")
_LONGEST_SHARED, _LONGEST = 24, 70


def type_name(type_: ScalarType) -> str:
    if type_.is_float and type_ not in (F32, F64):
        raise UnsupportedError(f"C++ has no {type_}, so this pipeline cannot be written for HLS.")
    return {"bool": "bool", "float32": "float", "float64": "double"}.get(type_.name, f"{type_.name}_t")


def literal(type_: ScalarType, value: float) -> str:
    if type_.is_bool:
        return "true" if value else "false"
    if type_.is_float:
        name = type_name(type_)
        if math.isfinite(value):
            return f"{value!r}f" if type_ is F32 else repr(value)
        special = "NAN" if math.isnan(value) else "INFINITY" if value > 0 else "-INFINITY"
        return f"{name}({special})"
    if type_.bits >= 32 and type_.is_int and value == type_.min:
        return f"INT{type_.bits}_MIN"
    return str(value) + {"uint32": "u", "int64": "ll", "uint64": "ull"}.get(type_.name, "")


def bracketed(text: str) -> str:
    depth = 0
    for character in text:
        depth += (character in "([") - (character in ")]")
        if not depth and character in " -":
            return f"({text})"
    return text


class Expressions:
    """`leaf` writes a variable or a load. `named` declares a constant of a type and a text, and gives its name."""

    def __init__(self, leaf: Callable[[Term, "Expressions"], str], named: Callable[[str, str], str]) -> None:
        self._leaf, self.named = leaf, named
        self._texts: dict[Term, str] = {}

    def __call__(self, *roots: Term) -> list[str]:
        terms = [term for term in walk(roots) if term not in self._texts]
        uses = Counter(arg for term in terms for arg in term.args)
        for term in terms:
            text = self._text(term)
            is_long = len(text) > (_LONGEST_SHARED if uses[term] > 1 else _LONGEST) and term not in roots
            self._texts[term] = self.named(type_name(term.type), text) if is_long else text
        return [self._texts[root] for root in roots]

    def _text(self, term: Term) -> str:
        name = term.op
        type_ = term.type
        args = [self._texts[arg] for arg in term.args]
        own = type_name(type_)
        match name:
            case "const":
                return literal(type_, term.data)
            case "symbol" | "load":
                return self._leaf(term, self)
            case "linear":
                return _linear(args, *term.data)
            case "min" | "max":
                function = f"{'least' if name == 'min' else 'greatest'}<{own}>"
                return "".join(f"{function}({each}, " for each in args[:-1]) + args[-1] + ")" * (len(args) - 1)
            case "mux":
                choices = "".join(f"{bracketed(args[0])} == {i} ? {bracketed(v)} : " for i, v in enumerate(args[1:-1]))
                return choices + bracketed(args[-1])
            case "cast" if type_.is_bool:
                return f"bool(int64_t({args[0]}) & 1)"
            case "cast":
                return f"{own}({args[0]})"
            case "not" if type_.is_bool:
                return f"!{bracketed(args[0])}"
            case "saturating_cast" if type_.is_bool:
                return f"{bracketed(args[0])} >= 1"
            case "saturating_cast" if term.args[0].type.is_float and not type_.is_float:
                return f"saturate<{own}>(double({args[0]}), {literal(type_, type_.min)}, {literal(type_, type_.max)})"
        if name.startswith(_WIDENING):
            name = name.removeprefix(_WIDENING[0]).removeprefix(_WIDENING[1])
            args = [f"{own}({args[0]})", args[1] if "shift" in name else f"{own}({args[1]})"]
        if template := _ON_ANY.get(name) or (_ON_FLOATS if type_.is_float else _ON_INTEGERS).get(name):
            return _filled(template, term, args)
        if name not in INFIX:
            raise UnsupportedError(f"{name} has no C++ form here, so this pipeline cannot be written for HLS.")
        return _infix(name, term, args)


def _infix(name: str, term: Term, args: Sequence[str]) -> str:
    type_ = term.type
    operands = [bracketed(each) for each in args]
    if type_.is_bool and name in ("and", "or"):
        return f" {INFIX[name] * 2} ".join(operands)
    if type_.bits == 16 and type_.is_uint and name == "mul":
        # Promoted to int, the product could overflow.
        operands[0] = f"uint32_t({args[0]})"
    text = f" {INFIX[name]} ".join(operands)
    if type_.is_bool:
        return f"bool(({text}) & 1)" if name in ("add", "sub", "mul") else text
    return f"{type_name(type_)}({text})" if type_.bits < 32 else text


def _filled(template: str, term: Term, args: Sequence[str]) -> str:
    type_ = term.type
    source = term.args[0].type
    bits = max(type_.bits, source.bits) * (2 if "mul" in term.op else 1)
    if bits > 64:
        raise UnsupportedError(
            f"{term.op} of {type_} has no C++ form here, so this pipeline cannot be written for HLS."
        )
    ends = {} if type_.is_float else {"low": literal(type_, type_.min), "high": literal(type_, type_.max)}
    return template.format(
        *args,
        **dict(zip("abc", map(bracketed, args), strict=False)),
        **ends,
        all=", ".join(args),
        T=type_name(type_),
        S=type_name(source),
        U="" if type_.is_float else type_name(type_.with_kind(Kind.UINT)),
        W="__int128" if bits == 64 else "int64_t",
        f="f" if type_ is F32 else "",
        bits=type_.bits,
    )


def _linear(args: Sequence[str], factors: Sequence[int], offset: int) -> str:
    parts = [
        (k, bracketed(text) if abs(k) == 1 else f"{abs(k)} * {bracketed(text)}")
        for k, text in zip(factors, args, strict=True)
    ]
    if offset:
        parts.append((offset, literal(I32, abs(offset))))
    text = "".join(f" {'+' if k > 0 else '-'} {part}" for k, part in sorted(parts, key=lambda part: part[0] < 0))
    return text[3:] if text[1] == "+" else f"-{text[3:]}"
