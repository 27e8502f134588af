"""An output held to the oracle's: bit for bit, within its intervals, or within a tolerance that the user gave."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from conformance.diagnosis.clusters import clusters, split_factors
from conformance.support.differences import differing, distance
from conformance.support.settings import Settings
from conformance.verdict import wording
from conformance.verdict.reference import Reference
from oracle.arrays.errors import Unfinished
from oracle.intervals.leeway import Leeway
from oracle.intervals.outputs import Intervals
from refhalide.ir.expr import Call, Const, FuncSymbol, Node, Op, postorder
from refhalide.ir.program import Element, Program, Request
from refhalide.lower.graph import variants
from refhalide.support.wording import counted

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Comparison:
    """The counts are of the values of one output, or of one element of its Tuple."""

    lines: list[str]
    size: int
    wrong: int
    undecided: int = 0
    has_intervals: bool = False

    @property
    def is_vacuous(self) -> bool:
        return 2 * self.undecided > self.size


def leeway_for(program: Program, settings: Settings, is_replay: bool) -> Leeway:
    """The replay rounds as the oracle does, so it has none but what its schedule regroups."""
    regrouped = frozenset(
        (func, index)
        for func, function in program.functions.items()
        for index, stage in enumerate(function.schedule.stages)
        if any(type_.is_float for type_ in function.types) and any(each.reassociated for each in variants(stage))
    )
    return Leeway(settings.fast_math and not is_replay, regrouped, rounds_functions=is_replay)


def compare(element: Element, reference: Reference, actual: Request, settings: Settings, leeway: Leeway) -> Comparison:
    right, got = element.of(reference.expected).data, element.of(actual).data
    unequal = differing(right, got, element.type)
    other_zeros = 0
    # Halide does not fix the sign of a zero from a negation, or from a min or a max, as further data often has.
    if settings.is_further_data or (not leeway.rounds_functions and _follows_a_negation(element, actual.program)):
        other_zeros = _count(unequal & (right == got))
        unequal &= right != got
    intervals = None
    undecided = 0
    if settings.has_tolerance:
        wrong = unequal & differing(right, got, element.type, settings.ulp or 0)
        if (element.type.is_float and (settings.ulp or settings.fast_math)) or settings.atol:
            wrong &= ~(distance(right, got) <= settings.atol)
        if settings.is_further_data and wrong.any():
            allowed = reference.intervals(element, replace(leeway, fast_math=True))
            wrong = allowed.confirmed(got, wrong).excludes(got, wrong) if allowed else wrong
        notes = wording.tolerance(element, settings, _count(unequal & ~wrong))
    elif (unequal.any() or not leeway.rounds_functions) and (intervals := reference.intervals(element, leeway)):
        intervals = intervals.confirmed(got, unequal)
        wrong = intervals.excludes(got, unequal)
        if not leeway.fast_math:
            # Only a zero that is exact has a sign to keep.
            wrong |= unequal & (intervals.widths == 0)
        undecided = 0 if intervals.undecided is None else _count(intervals.undecided & ~wrong)
        notes = wording.intervals(element, intervals, _count(unequal & ~wrong), undecided)
    else:
        wrong, notes = unequal, []
    if other_zeros:
        notes = [*notes, f"Zeros of the other sign, which Halide allows here: {other_zeros:,}."]
    if wrong.any():
        lines = _mismatch(element, reference, actual, wrong, intervals)
        if (
            not leeway.fast_math
            and not leeway.rounds_functions
            and _is_rounding(element, reference, got, wrong, leeway)
        ):
            lines.append("Rounding would explain every difference. To allow for it, check with --fast-math.")
    elif undecided:
        lines = [
            f"{element.name} agrees with the oracle at {right.size - undecided:,} of {counted(right.size, 'point')}."
        ]
    else:
        extent = f"all {right.size:,} points" if right.size > 1 else "its one point"
        lines = [f"{element.name} {'agrees with' if notes else 'equals'} the oracle at {extent}."]
    return Comparison(lines + notes, right.size, _count(wrong), undecided, intervals is not None)


def _follows_a_negation(element: Element, program: Program) -> bool:
    if not element.type.is_float:
        return False
    pending: list[tuple[FuncSymbol, int]] = [(element.func, element.index)]
    seen = set(pending)
    while pending:
        func, index = pending.pop()
        for node in postorder([each.values[index] for each in program.algorithm[func]]):
            if _is_a_float_negation(node):
                return True
            if isinstance(node, Call) and (node.func, node.index) not in seen:
                seen.add((node.func, node.index))
                pending.append((node.func, node.index))
    return False


def _is_a_float_negation(node: Node) -> bool:
    """Halide writes `-a` as `0 - a`."""
    if not (isinstance(node, Op) and node.name == "sub" and node.type.is_float):
        return False
    return isinstance(node.args[0], Const) and node.args[0].value == 0


def _mismatch(
    element: Element, reference: Reference, actual: Request, wrong: Mask, intervals: Intervals | None
) -> list[str]:
    right, axes = element.of(reference.expected), actual.program.functions[element.func].args
    lines = wording.mismatch(element, right, element.of(actual), wrong, intervals)
    return lines + clusters(wrong, right.mins, axes, split_factors(actual, wrong.ndim))


def _is_rounding(element: Element, reference: Reference, got: NDArray[np.generic], wrong: Mask, leeway: Leeway) -> bool:
    right = element.of(reference.expected).data
    if not (np.isfinite(right[wrong]).all() and np.isfinite(got[wrong]).all()):
        # The default build may give anything for these, but that is not rounding.
        return False
    try:
        intervals = reference.intervals(element, replace(leeway, fast_math=True))
    except Unfinished:
        return False
    if intervals is None or intervals.excludes(got, wrong).any():
        return False
    intervals = intervals.confirmed(got, wrong)
    return intervals.undecided is None or 2 * _count(intervals.undecided) <= got.size


def _count(mask: Mask) -> int:
    return int(np.count_nonzero(mask))
