"""The values of a pipeline's Params, from their texts."""

import re
from collections.abc import Mapping

from oracle.fixed import Lookup, fixed_value
from refhalide.ir.expr import ParamSymbol
from refhalide.ir.program import Param, Program
from refhalide.ir.types import Scalar, ScalarType
from refhalide.lang.inputs.params import scalar_for
from refhalide.support.errors import HalideError, UsageError

_TRUTH = {"true": 1, "false": 0}


def param_values(program: Program, texts: Mapping[str, str]) -> dict[str, Scalar]:
    """By name. One that has no text keeps the value that it was set to."""
    if missing := [each.symbol for each in unset_params(program, texts)]:
        raise UsageError(_missing(missing), missing[0].source)
    return {
        symbol.name: scalar_in(texts[symbol.name], symbol.type, f"The Param {symbol.name}")
        if param.value is None or symbol.name in texts
        else param.value
        for symbol, param in program.params.items()
    }


def unset_params(program: Program, texts: Mapping[str, str]) -> list[Param]:
    return [param for symbol, param in program.params.items() if param.value is None and symbol.name not in texts]


def limits_of(param: Param, look_up: Lookup) -> tuple[Scalar, Scalar]:
    """Its range, or its type's."""
    low, high = (fixed_value(end, look_up) if end else None for end in (param.min, param.max))
    return param.symbol.type.min if low is None else low, param.symbol.type.max if high is None else high


def _missing(symbols: list[ParamSymbol]) -> str:
    flags = " ".join(f"--param {each.name}=VALUE" for each in symbols)
    if len(symbols) == 1:
        return f"The Param {symbols[0].name} has no value. Pass {flags}."
    listed = ", ".join(f"{each.name} ({each.type})" for each in symbols)
    return f"These Params have no value: {listed}. Pass {flags}. `refhalide inspect` suggests values."


def scalar_in(text: str, type_: ScalarType, owner: str) -> Scalar:
    """`owner` starts the sentence that refuses it."""
    try:
        return scalar_for(owner, type_, _number(text, type_))
    except (ValueError, OverflowError, HalideError) as error:
        wanted = f"a whole number from {type_.min} to {type_.max}"
        wanted = "true or false" if type_.is_bool else "a number such as 0.5" if type_.is_float else wanted
        raise UsageError(f"{owner} is {type_}, so it takes {wanted}, and not {text!r}.") from error


def _number(text: str, type_: ScalarType) -> Scalar:
    """It may have C's suffix, as in 0.5f or 7u."""
    text = text.lower()
    if type_.is_float:
        return float(re.sub(r"(?<=[\d.])f$", "", text))
    if type_.is_bool and text in _TRUTH:
        return _TRUTH[text]
    return int(re.sub(r"u?l{0,2}$", "", text), 16 if "x" in text else 10)


def text_of(value: Scalar, type_: ScalarType) -> str:
    """As `scalar_in` reads it back."""
    return str(bool(value)).lower() if type_.is_bool else str(type_.dtype.type(value))
