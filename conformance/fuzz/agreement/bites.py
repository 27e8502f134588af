"""Whether a check's data bites: a port with a slip that only some data shows must be called a mismatch."""

import random
from dataclasses import replace
from typing import Any

from conformance.backends.protocol import Job
from conformance.exploration.explorer import Explorer
from conformance.fuzz.agreement.outcome import Outcome
from conformance.fuzz.agreement.slips import Slip, slipped
from conformance.fuzz.generation import data
from conformance.fuzz.generation.dice import Dice
from conformance.spec.definition import Spec
from conformance.support.layouts import copy_of
from conformance.support.settings import Settings
from conformance.verdict.checking import check_request
from conformance.verdict.judging import judge
from conformance.verdict.reference import reference_for
from refhalide import Pipeline
from refhalide.ir.expr import Const, Node, Op
from refhalide.ir.program import Program, Request
from refhalide.ir.types import BOOL, scalar_type
from refhalide.support.errors import HalideError

_PLACES_TRIED = 3
_WITNESSES_TRIED = 12


def _missing_clamp(node: Node) -> Node | None:
    match node:
        case Op(name="clamp", args=(_, value, _, _)) | Op(name="min" | "max", args=(value, Const())):
            return value
        case Op(name="saturating_cast" | "saturating_add" | "saturating_sub"):
            return replace(node, name=node.name.removeprefix("saturating_"))
    return None


def _narrow_sum(node: Node) -> Node | None:
    match node:
        case Op(name="add" | "widening_add", type=type_) if not type_.is_float and 16 <= type_.bits <= 32:
            return Op(type_, (Op(scalar_type(type_.kind, type_.bits // 2), (node,), "cast"),), "cast")
    return None


def _truncating_division(node: Node) -> Node | None:
    match node:
        case Op(name="div" | "mod", args=(_, Const(value=divisor))) if node.type.is_int and divisor > 0:
            return replace(node, name=f"{node.name}_round_to_zero")
    return None


def _wrong_sign_at_the_minimum(node: Node) -> Node | None:
    """As if the least value could be negated."""
    match node:
        case Op(name="abs" | "cast" | "div" | "shift_right", args=(value, *rest)) if value.type.is_int:
            is_least = Op(BOOL, (value, Const(value.type, value.type.min)), "eq")
            negated = Op(value.type, (is_least, Const(value.type, value.type.max), value), "select")
            return replace(node, args=(negated, *rest))
    return None


DATA_SLIPS: dict[str, Slip] = {
    "a missing clamp": _missing_clamp,
    "a narrow sum": _narrow_sum,
    "truncating division": _truncating_division,
    "a wrong sign at the minimum": _wrong_sign_at_the_minimum,
}


class _Port:
    """Computes the program with the slip. Where only the slip leaves that undefined, it is given the right answer."""

    def __init__(self, wrong: Program) -> None:
        self._wrong = wrong

    def run(self, job: Job) -> list[Any]:
        try:
            outputs = reference_for(replace(job._request, program=self._wrong), Settings()).expected
        except HalideError:
            outputs = reference_for(job._request, Settings()).expected
        return [each.of(outputs).data.T for each in outputs.elements()]


def bitten(request: Request, chance: random.Random) -> list[Outcome]:
    """One outcome for each kind of slip that the fuzzer's data, which a check does not use, shows to matter."""
    outcomes = []
    for kind, slip in DATA_SLIPS.items():
        for wrong, _ in zip(slipped(request, slip, chance), range(_PLACES_TRIED), strict=False):
            port = _Port(wrong.program)
            if not any(_shows(port, _redrawn(request, chance)) for _ in range(_WITNESSES_TRIED)):
                continue
            [result] = check_request(
                request, [port], Settings(), None, Explorer(Spec(Pipeline()), {}, Settings())
            ).results
            found_on = "the first data" if result.request is request else "further data"
            outcomes.append(Outcome(kind, f"caught on {found_on}" if result.mismatches else "missed", result.message))
            break
    return outcomes


def _redrawn(request: Request, chance: random.Random) -> Request:
    dice, inputs = Dice(chance.randrange), dict(request.inputs)
    for symbol, image in request.program.images.items():
        if image.data is None:
            inputs[symbol] = array = copy_of(inputs[symbol])
            array.data[...] = data.values(dice, symbol.type, array.data.shape, symbol.type.is_float or dice.percent(50))
    return replace(request, inputs=inputs)


def _shows(port: _Port, request: Request) -> bool:
    try:
        return judge("", port, request, reference_for(request, Settings()), Settings()).status == "mismatch"
    except HalideError:
        return False
