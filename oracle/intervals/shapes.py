"""What is known of a float expression from its text alone."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from oracle.algorithm import Stage, given_value
from oracle.intervals.leeway import nodes_of
from refhalide.ir.expr import Call, Const, FuncSymbol, Load, Node, Op, ParamValue
from refhalide.ir.program import Request

_NEVER_NEGATIVE = frozenset({"abs", "exp", "fast_exp", "sqrt", "cosh", "fast_inverse_sqrt"})
_KEEPS_SIGN = frozenset(
    {"add", "mul", "div", "min", "pow", "fast_pow", "fast_inverse", "floor", "ceil", "trunc", "round", "strict_float"}
)


class Constants(NamedTuple):
    """Those that Halide's simplifier may pull out of an expression, and fold with others, even from an inlined Func.

    So `(x - 128) * 0.1` may be computed as `x * 0.1 - 12.8`, and `min(x * 3, 10)` as `min(x, 10 / 3) * 3`. `offset`
    is the size of what is added. `has_factor` says that there is a factor by which division is inexact.
    """

    offset: float = 0
    has_factor: bool = False


class Shapes:
    def __init__(self, request: Request, stages: Mapping[FuncSymbol, Stage]) -> None:
        self.nonnegative: set[Node] = set()
        self.constants: dict[Node, Constants] = {}
        self._request = request
        self._stages = stages
        self._signed: set[tuple[FuncSymbol, int]] = set()
        self._inputs: dict[object, bool] = {}
        for last in stages.values():
            for stage in last.chain:
                # A Func's reads of itself are taken to be nonnegative until a value that it stores may not be.
                while self._visit(stage):
                    pass

    def _visit(self, stage: Stage) -> bool:
        for node in nodes_of(stage):
            (self.nonnegative.add if self._is_nonnegative(node) else self.nonnegative.discard)(node)
            if node.type.is_float:
                self.constants[node] = self._constants_in(node)
        known = len(self._signed)
        values = enumerate(stage.definition.values)
        self._signed.update((stage.func, index) for index, value in values if value not in self.nonnegative)
        return len(self._signed) > known

    def _is_nonnegative(self, node: Node) -> bool:
        signs = [arg in self.nonnegative for arg in node.args]
        match node:
            case _ if not node.type.is_float:
                return node.type.is_uint
            case Const() | ParamValue():
                return given_value(node, self._request) >= 0
            case Call():
                return (node.func, node.index) not in self._signed
            case Load():
                if node.image not in self._inputs:
                    self._inputs[node.image] = bool(self._request.inputs[node.image].data.min(initial=0) >= 0)
                return self._inputs[node.image]
            case Op(name="max"):
                return any(signs)
            case Op(name="select" | "mux"):
                return all(signs[1:])
            case Op(name="mul") if node.args[0] is node.args[1]:
                return True
            case Op(name="cast" | "saturating_cast"):
                return signs[0]
        return isinstance(node, Op) and (node.name in _NEVER_NEGATIVE or (node.name in _KEEPS_SIGN and all(signs)))

    def _constants_in(self, node: Node) -> Constants:
        if isinstance(node, Call) and not (stage := self._stages[node.func]).before:
            return self.constants.get(stage.definition.values[node.index], Constants())
        if not isinstance(node, Op) or node.name not in ("add", "sub", "mul", "div", "min", "max", "select"):
            return Constants()
        literals = [abs(arg.value) for arg in node.args if isinstance(arg, Const) and math.isfinite(arg.value)]
        inner = [self.constants[arg] for arg in node.args if arg.type.is_float]
        offset, has_factor = max(each.offset for each in inner), any(each.has_factor for each in inner)
        if node.name in ("add", "sub"):
            return Constants(sum(literals) + sum(each.offset for each in inner), has_factor)
        if node.name not in ("mul", "div"):
            return Constants(offset, has_factor)
        if not isinstance(node.args[1], Const) and (node.name == "div" or not literals):
            return Constants()
        factor = literals[-1] if literals and literals[-1] else 1
        scaled = offset * factor if node.name == "mul" else offset / factor
        return Constants(scaled, has_factor or math.frexp(factor)[0] != 0.5)
