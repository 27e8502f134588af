"""Limits and constraints, from the text that Halide prints for them."""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from typing import Any

from refhalide.lang.expressions import maths
from refhalide.lang.expressions.expr import Expr
from refhalide.lang.inputs.params import OutputImageParam, Param
from refhalide.support.errors import HalideError

_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Mod: operator.mod,
}
_TYPE_OF_A_LEAF = re.compile(r"\((?:u?int|b?float)\d+\)")
_NAME = re.compile(r"(?<![\w.])[A-Za-z_][\w.$:]*(?![\w.$:(])")
_FLOAT = re.compile(r"(-?\d+\.\d+(?:e[-+]\d+)?)[fh]?")
# Halide prints six decimals.
_PRINTING_ERROR = 1e-6


def expression(text: str | None, handles: Mapping[str, Any]) -> Expr:
    """Undefined if there is no text, or it is more than arithmetic. The call met it, so leaving it out is harmless."""
    if text is None:
        return Expr()
    quoted = _NAME.sub(lambda name: repr(name[0]), _TYPE_OF_A_LEAF.sub("", text))
    try:
        return Expr(_value(ast.parse(quoted, mode="eval").body, handles))
    except (SyntaxError, LookupError, ValueError, RecursionError, HalideError):
        return Expr()


def limit(text: str | None, param: Param, handles: Mapping[str, Any], direction: int) -> Expr:
    """A float is moved outwards, in `direction`, by what printing may have rounded off."""
    if text and (found := _FLOAT.fullmatch(text)):
        number = float(found[1])
        return maths.cast(param.type(), number + direction * _PRINTING_ERROR * max(1, abs(number)))
    if text and re.fullmatch(r"-?\d+", bare := _TYPE_OF_A_LEAF.sub("", text)):
        return Expr(param._limit(int(bare)))
    made = expression(text, handles)
    return made if made.defined() and made.type() == param.type() else Expr()


def _value(node: ast.expr, handles: Mapping[str, Any]) -> Any:
    match node:
        case ast.Constant(value=int(number)):
            return Expr(number)
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(number))):
            return Expr(-number)
        case ast.Constant(value=str(name)):
            return _variable(name, handles)
        case ast.BinOp(left=left, op=op, right=right):
            return _OPERATORS[type(op)](_value(left, handles), _value(right, handles))
        case ast.Call(func=ast.Name(id="min" | "max" as name), args=[left, right]):
            return getattr(maths, name)(_value(left, handles), _value(right, handles))
    raise ValueError(node)


def _variable(name: str, handles: Mapping[str, Any]) -> Expr:
    if isinstance(handles.get(name), Param):
        return Expr(handles[name])
    owner, field, dimension = name.rsplit(".", 2)
    if not isinstance(handles[owner], OutputImageParam) or field not in ("min", "extent", "stride"):
        raise ValueError(name)
    return Expr(getattr(handles[owner].dim(int(dimension)), field)())
