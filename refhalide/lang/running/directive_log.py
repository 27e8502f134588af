"""The log of scheduling calls, with each handle among their arguments turned into data."""

import enum
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from refhalide.ir.schedule import Directive, StageName
from refhalide.lang.definitions.loop_level import LoopLevel
from refhalide.lang.expressions.expr import Expr, Operand
from refhalide.lang.expressions.variables import RDom, RVar, Var, VarOrRVar, loop_name
from refhalide.lang.inputs.buffer import Buffer
from refhalide.lang.inputs.params import InputImage


def frozen_directive(directive: Directive) -> Directive:
    """This waits until the pipeline is frozen, since a LoopLevel may be set after the call that uses it."""
    options = {name: _as_data(value) for name, value in directive.options.items()}
    return replace(directive, args=_as_data(directive.args), options=options)


def _as_data(value: Any) -> Any:
    match value:
        case np.generic():
            return value.item()
        case None | bool() | int() | float() | str() | enum.Enum():
            return value
        case Var() | RVar() | RDom() | VarOrRVar():
            return loop_name(value)
        case InputImage() | Buffer():
            return value._symbol and StageName(value._symbol)
        case LoopLevel():
            return value._level
        case Expr():
            return value._node
        case Operand():
            return value._as_node()
        case _ if hasattr(value, "_name_as_data"):
            return value._name_as_data()
        case Iterable():
            return tuple(map(_as_data, value))
    # Such as an EvictionKey, which has no effect.
    return None
