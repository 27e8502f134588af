"""Each primitive operator on arrays: those that change type or choose are here, and the rest in two tables."""

import operator
from collections.abc import Sequence

import numpy as np

from oracle.arrays import floats, integers
from oracle.arrays.floats import rounded
from oracle.arrays.integers import Outcome, random_bits, saturated, wrapped
from oracle.arrays.values import Data, Value
from refhalide.ir.expr import Op
from refhalide.ir.types import BF16, ScalarType

_AS_IN_NUMPY = {
    **{name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge", "xor")},
    "and": operator.and_,
    "or": operator.or_,
    "not": operator.invert,
    "is_nan": np.isnan,
    "is_inf": np.isinf,
    "is_finite": np.isfinite,
}


def chosen(name: str, selector: Data, arms: Sequence[Data]) -> Data:
    """What a `select` or a `mux` takes from its arms."""
    if name == "select":
        return arms[not selector.item()] if selector.size == 1 else np.where(selector, *arms)
    if selector.size == 1:
        return arms[int(selector.item())] if 0 <= selector.item() < len(arms) else arms[-1]
    result = arms[-1]
    for position, arm in enumerate(arms[:-1]):
        result = np.where(selector == position, arm, result)
    return result


def _cast(to: ScalarType, source: ScalarType, a: Value) -> Outcome:
    if to.is_float:
        return Outcome(rounded(to, a.data))
    if source.is_float:
        return _truncate(to, a.data)
    if to.holds(source):
        return Outcome(wrapped(to, a.data), span=a.span if source.bits >= 32 else (source.min, source.max))
    if to.wraps or to.bits == source.bits or a.is_within(to.min, to.max):
        return Outcome(wrapped(to, a.data))
    return Outcome(wrapped(to, a.data), (a.data < to.min) | (a.data > to.max))


def _truncate(to: ScalarType, data: Data) -> Outcome:
    if to.is_bool:
        return Outcome(np.trunc(data) % 2 == 1, ~np.isfinite(data))
    least, greatest = float(data.min()), float(data.max())
    if to.min - 1 < least and greatest < to.max + 1:
        return Outcome(data.astype(to.dtype), span=(int(least), int(greatest)))
    whole = np.trunc(data.astype(np.float64))
    fits = (whole >= float(to.min)) & (whole < float(to.max + 1))
    return Outcome(np.where(fits, whole, 0).astype(to.dtype), ~fits)


def _saturating_cast(to: ScalarType, source: ScalarType, a: Value) -> Outcome:
    if to.is_float:
        return Outcome(rounded(to, a.data))
    if not source.is_float:
        return Outcome(saturated(to, a.data.view(np.uint8) if source.is_bool else a.data))
    is_nan, wide = np.isnan(a.data), a.data.astype(np.float64)
    # The greatest 64-bit integers are not doubles, so they are put in after the conversion.
    is_above = wide >= float(to.max)
    whole = np.trunc(np.where(is_nan | is_above, 0, np.maximum(wide, float(to.min)))).astype(to.dtype)
    return Outcome(np.where(is_above, to.dtype.type(to.max), whole), is_nan)


def _to_bits(type_: ScalarType, data: Data) -> Data:
    bits = data.view(f"u{data.itemsize}").astype(np.uint64)
    return bits >> 16 if type_ is BF16 else bits


def _from_bits(type_: ScalarType, bits: Data) -> Data:
    if type_ is BF16:
        return (bits.astype(np.uint32) << 16).view(np.float32)
    return bits.astype(f"u{type_.bytes}").view(type_.dtype) if type_.is_float else wrapped(type_, bits)


def _extract_bits(to: ScalarType, source: ScalarType, a: Data, position: Data) -> Data:
    """numpy shifts everything out when a count is 64."""
    count = np.clip(position.astype(np.float64), -64, 64)
    right, left = (np.maximum(each, 0).astype(np.uint64) for each in (count, -count))
    return _from_bits(to, _to_bits(source, a) >> right << left)


def apply(node: Op, operands: Sequence[Value]) -> Outcome:
    name, type_, source = node.name, node.type, node.args[0].type
    arrays = [operand.data for operand in operands]
    if name in _AS_IN_NUMPY:
        return Outcome(_AS_IN_NUMPY[name](*arrays))
    match name:
        case "select" | "mux":
            return Outcome(chosen(name, arrays[0], arrays[1:]))
        case "cast":
            return _cast(type_, source, operands[0])
        case "saturating_cast":
            return _saturating_cast(type_, source, operands[0])
        case "reinterpret" | "concat_bits":
            parts = [_to_bits(source, part) << place * source.bits for place, part in enumerate(arrays)]
            return Outcome(_from_bits(type_, sum(parts[1:], parts[0])))
        case "extract_bits":
            return Outcome(_extract_bits(type_, source, *arrays))
        case "random":
            bits = random_bits(arrays)
            return Outcome(rounded(type_, (bits >> 9) / 2**23) if type_.is_float else wrapped(type_, bits))
        case "strict_float":
            return Outcome(arrays[0])
        case "unsafe_promise_clamped":
            value, low, high = arrays
            return Outcome(value, ~((low <= value) & (value <= high)))
        case "print" | "require":
            return Outcome(arrays[1], ~arrays[0] if name == "require" else None)
    if type_.is_float:
        result = floats.RULES[name](type_, *operands)
        return result if isinstance(result, Outcome) else Outcome(result)
    numbers = [Value(each.data.view(np.uint8)) if each.data.dtype == bool else each for each in operands]
    result = integers.RULES[name](type_, *numbers, *([node.args[2].type] if name == "lerp" else []))
    outcome = result if isinstance(result, Outcome) else Outcome(result)
    return outcome if outcome.data.dtype == type_.dtype else outcome._replace(data=wrapped(type_, outcome.data))
