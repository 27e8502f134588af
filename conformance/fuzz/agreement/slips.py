"""Whether a verdict has teeth: a port that is right but for one planted slip must be called a mismatch."""

import random
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from conformance.backends.function import GivenOutputs
from conformance.fuzz.agreement.outcome import Outcome
from conformance.support.settings import Settings
from conformance.verdict.judging import judge
from conformance.verdict.reference import reference_for
from refhalide.ir.expr import Call, Const, Node, Op, Var, postorder, rewrite
from refhalide.ir.program import Request
from refhalide.ir.types import F16, I32
from refhalide.support.errors import HalideError

# The node as a careless port would have it, or None if the slip does not fit this node.
Slip = Callable[[Node], Node | None]
_TRIES = 5


def _is(node: Node, *names: str) -> bool:
    return isinstance(node, Op) and node.name in names


def _constant_off(node: Node) -> Node | None:
    if not isinstance(node, Const) or not node.type.is_float or not node.value:
        return None
    return Const(node.type, float(np.array(node.value * 1.001, node.type.dtype)))


def _shifted_tap(node: Node) -> Node | None:
    if not isinstance(node, Call) or not any(isinstance(each, Var) for each in postorder(node.args[:1])):
        return None
    return replace(node, args=(Op(I32, (node.args[0], Const(I32, 1)), "add"), *node.args[1:]))


def _dropped_term(node: Node) -> Node | None:
    return node.args[0] if _is(node, "add", "sub") and node.type.is_float else None


def _half_precision(node: Node) -> Node | None:
    is_computed = isinstance(node, Op) and node.name in ("add", "sub", "mul", "div") and node.type.is_float
    return Op(node.type, (Op(F16, (node,), "cast"),), "cast") if is_computed else None


def _truncation(node: Node) -> Node | None:
    if isinstance(node, Op) and node.name == "round":
        return replace(node, name="trunc")
    if isinstance(node, Op) and node.name == "cast" and not node.type.is_float and _is(node.args[0], "add"):
        value, half = node.args[0].args
        return replace(node, args=(value,)) if isinstance(half, Const) and half.value == 0.5 else None
    return None


FLOAT_SLIPS: dict[str, Slip] = {
    "a constant off by a part in a thousand": _constant_off,
    "a shifted tap": _shifted_tap,
    "a dropped term": _dropped_term,
    "a float16 intermediate": _half_precision,
    "truncation for rounding": _truncation,
}


def _at(target: Node, slip: Slip, node: Node) -> Node:
    return (slip(node) if node is target else None) or node


def slipped(request: Request, slip: Slip, chance: random.Random) -> Iterator[Request]:
    """The request with the slip at one node, for each node that it fits, in random order."""
    program = request.program
    places = [
        (func, index, node)
        for func, definitions in program.algorithm.items()
        for index, definition in enumerate(definitions)
        for node in postorder(definition.values)
        if slip(node) and not (isinstance(node, Call) and node.func is func)
    ]
    for func, index, target in chance.sample(places, len(places)):
        function = program.functions[func]
        definitions = list(function.definitions)
        roots = rewrite(definitions[index].roots, partial(_at, target, slip))
        definitions[index] = definitions[index].with_roots(roots)
        functions = {**program.functions, func: replace(function, definitions=tuple(definitions))}
        yield replace(request, program=replace(program, functions=functions))


def caught(request: Request, settings: Settings, chance: random.Random) -> list[Outcome]:
    """One outcome for each kind of slip that can change this request's output."""
    reference = reference_for(request, settings)
    outcomes = []
    for kind, slip in FLOAT_SLIPS.items():
        for wrong, _ in zip(slipped(request, slip, chance), range(_TRIES), strict=False):
            try:
                outputs = reference_for(wrong, settings).expected
            except HalideError:
                continue
            port = GivenOutputs([each.of(outputs).data.T for each in request.elements()])
            if judge("", port, request, reference, Settings(ulp=0)).status == "mismatch":
                result = judge("port", port, request, reference, settings)
                outcomes.append(Outcome(kind, "caught" if result.status == "mismatch" else "missed", result.message))
                break
    return outcomes
