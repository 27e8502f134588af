"""--constrain: constraints and ranges that the SPEC does not set, as an .hlpipe has lost them."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from conformance.spec.definition import Spec
from conformance.spec.params import scalar_in
from refhalide import Expr
from refhalide.ir.expr import Const
from refhalide.support.errors import UsageError

_FIELD = re.compile(r"(?P<name>.+)\.(?P<field>min|extent|stride)\.(?P<dimension>\d{1,9})")
_LIMIT = re.compile(r"(?P<name>.+)\.(?P<end>min|max)")


def constrained(spec: Spec, texts: Mapping[str, str]) -> Spec:
    """It changes the SPEC's own inputs and outputs."""
    if not texts:
        return spec
    program = spec.pipeline._freeze()
    handles = spec.pipeline._inputs()
    params = {symbol.name: symbol for symbol in program.params}
    buffers = {name: [handle] for name, handle in handles.items() if name not in params}
    for func, output in zip(spec.pipeline.outputs(), program.outputs, strict=True):
        buffers.setdefault(program.names[output], list(func.output_buffers()))
    for subject, text in texts.items():
        if (limit := _LIMIT.fullmatch(subject)) and limit["name"] in params:
            symbol = params[limit["name"]]
            value = Expr(Const(symbol.type, scalar_in(text, symbol.type, f"The Param {symbol.name}")))
            getattr(handles[symbol.name], f"set_{limit['end']}_value")(value)
            continue
        field, dimensions = _dimensions(subject, buffers)
        for dimension in dimensions:
            getattr(dimension, f"set_{field}")(_value(text, getattr(dimension, field)(), buffers))
    return replace(spec, is_constrained=True)


def _dimensions(subject: str, buffers: Mapping[str, list[Any]]) -> tuple[str, list[Any]]:
    found = _FIELD.fullmatch(subject)
    if not found or found["name"] not in buffers:
        raise UsageError(
            f"Cannot constrain {subject}. Name a buffer's field, as in {next(iter(buffers))}.stride.0, or a Param's "
            f"min or max. The buffers are {', '.join(buffers)}."
        )
    handles, dimension = buffers[found["name"]], int(found["dimension"])
    if dimension >= handles[0].dimensions():
        raise UsageError(f"There is no {subject}: {found['name']} has {handles[0].dimensions()} dimensions.")
    return found["field"], [handle.dim(dimension) for handle in handles]


def _value(text: str, own: Expr, buffers: Mapping[str, list[Any]]) -> Any:
    if text == "any":
        return Expr()
    if re.fullmatch(r"-?\d{1,9}", text):
        return int(text)
    if multiple := re.fullmatch(r"([1-9]\d{0,8})n", text):
        return own // int(multiple[1]) * int(multiple[1])
    if _FIELD.fullmatch(text):
        field, dimensions = _dimensions(text, buffers)
        return getattr(dimensions[0], field)()
    raise UsageError(f"A constraint is a number, a multiple such as 16n, another field, or any, and not {text!r}.")
