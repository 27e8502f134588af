"""Patterns in where an output is wrong: a border, the tail of a split, or every n-th lane."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from refhalide.ir.expr import Const, ParamValue
from refhalide.ir.program import Request
from refhalide.ir.schedule import Split
from refhalide.lower.graph import variants

_WIDEST_BORDER = 4
_MOST_LISTED = 8
_USUAL_PERIODS = (2, 3, 4, 8, 16, 32, 64, 128)
# Fewer repeats than this are as likely to be chance.
_LEAST_REPEATS = 4
# A period is named only if stray points would keep to so few of its lanes less often than this.
_MOST_CHANCE = 1e-3


def clusters(
    wrong: NDArray[np.bool_], mins: Sequence[int], axes: Sequence[str], factors: Sequence[set[int]]
) -> list[str]:
    """A sentence for each pattern that holds of every wrong point. `factors` has the split factors of each axis."""
    lines = list(_border(wrong))
    for axis, (name, low) in enumerate(zip(axes, mins, strict=True)):
        hit = np.flatnonzero(wrong.any(axis=tuple(other for other in range(wrong.ndim) if other != axis)))
        if len(hit) < wrong.shape[axis]:
            lines += _along(name, hit, low, wrong.shape[axis], factors[axis])
    return lines


def split_factors(request: Request, rank: int) -> list[set[int]]:
    """By axis. A producer's variables are taken to line up with the output's, and any other loop to cut every axis."""
    factors: list[set[int]] = [set() for _ in range(rank)]
    for function in request.program.functions.values():
        steps = [step for stage in function.schedule.stages for each in variants(stage) for step in each.rewrites]
        for step in steps:
            if isinstance(step, Split) and isinstance(node := step.factor, Const | ParamValue):
                factor = int(node.value if isinstance(node, Const) else request.params[node.param])
                variable = step.old.partition(".")[0]
                for axis, found in enumerate(factors):
                    if factor > 1 and (variable not in function.args or function.args.index(variable) == axis):
                        found.add(factor)
    return factors


def _border(wrong: NDArray[np.bool_]) -> Iterator[str]:
    for width in range(1, _WIDEST_BORDER + 1):
        # An axis as short as a colour's is all border.
        inside = tuple(slice(width, -width) if extent > 4 * width else slice(None) for extent in wrong.shape)
        if not wrong[inside].any():
            yield f"All are within {width} of the border."
            return


def _along(name: str, hit: NDArray[np.intp], low: int, extent: int, factors: set[int]) -> Iterator[str]:
    # A run with no gaps is already said by the bounding box.
    if len(hit) <= min(_MOST_LISTED, hit[-1] - hit[0]):
        yield f"They are only at {name} = {_listed(hit + low)}."
    if tails := [n for n in sorted(factors) if n < extent and extent % n and hit[0] >= extent - n]:
        yield f"All are in the last tile of a split by {tails[0]}, which does not divide the {extent} values of {name}."
    repeats = {}
    for period in sorted({*factors, *_USUAL_PERIODS}):
        lanes, tiles = np.unique(hit % period), len(np.unique(hit // period))
        if len(lanes) > min(period // 2, _MOST_LISTED) or tiles < max(_LEAST_REPEATS, extent // period // 2):
            continue
        if math.comb(period, len(lanes)) * (len(lanes) / period) ** len(hit) < _MOST_CHANCE:
            repeats[period] = lanes
    if repeats:
        period = min(repeats, key=lambda each: len(repeats[each]) / each)
        offset = f"({name} {'-' if low > 0 else '+'} {abs(low)})" if low else name
        yield f"They repeat every {period} along {name}: {offset} % {period} is {_listed(repeats[period], 'or')}."


def _listed(numbers: NDArray[np.intp], word: str = "and") -> str:
    *rest, last = map(str, numbers)
    return f"{', '.join(rest)} {word} {last}" if rest else last
