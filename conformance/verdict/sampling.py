"""The order in which the oracle visits an output: wherever it stops, it has seen where schedules go wrong."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from refhalide.ir.expr import Const, FuncSymbol, ParamValue
from refhalide.ir.program import Request
from refhalide.ir.schedule import Split
from refhalide.lower.graph import variants

# Choosing among so few points would cost more than it could save.
_TINY = 256
_MAX_CROSSINGS = 512
_MAX_DRAWS = 4096
_CHUNK = 1 << 14

Coordinates = NDArray[np.intp]


def visiting_order(request: Request, func: FuncSymbol) -> Iterator[tuple[int, ...]]:
    """Each offset into the output once: corners, tails, then borders, seams and random points in turn, then the rest.

    It depends on nothing but the schedule and the size.
    """
    shape = request.outputs[func][0].data.shape
    if not shape:
        yield ()
        return
    size = math.prod(shape)
    first = dict.fromkeys(_likely_places(shape, split_factors(request, len(shape))) if size > _TINY else ())
    yield from first
    for start in range(0, size, _CHUNK):
        chunk = np.unravel_index(np.arange(start, min(size, start + _CHUNK)), shape, order="F")
        yield from itertools.filterfalse(first.__contains__, _points(chunk))


def _likely_places(shape: Sequence[int], factors: Sequence[set[int]]) -> Iterator[tuple[int, ...]]:
    random, draws = np.random.default_rng(0), min(_MAX_DRAWS, math.prod(shape) // 16)
    ends = [_either_side([0, extent], extent) for extent in shape]
    # The first seam, where a rounded-up tail begins, and where a shifted one does.
    tails = [
        _either_side([0, extent, *(cut for n in each for cut in (n, extent - extent % n, extent - n))], extent)
        for extent, each in zip(shape, factors, strict=True)
    ]
    yield from itertools.islice(itertools.product(*[each.tolist() for each in ends]), _MAX_CROSSINGS)
    # Going through each axis's tails once comes first, since the oracle may get no further.
    yield from _points([np.resize(each, max(map(len, tails))) for each in tails])
    yield from _points([random.choice(each, min(draws, _MAX_CROSSINGS)) for each in tails])

    def anywhere() -> list[Coordinates]:
        return [random.integers(extent, size=draws) for extent in shape]

    kinds = [anywhere()]
    for axis, (extent, each) in enumerate(zip(shape, factors, strict=True)):
        for lines in [ends[axis], *(_either_side(range(0, extent + 1, n), extent) for n in sorted(each))]:
            kinds.append(anywhere())
            kinds[-1][axis] = random.choice(lines, draws)
    yield from itertools.chain.from_iterable(zip(*map(_points, kinds), strict=True))


def _either_side(cuts: Sequence[int], extent: int) -> Coordinates:
    sides = np.unique(np.add.outer(cuts, [-1, 0]))
    return np.asarray(sides[(sides >= 0) & (sides < extent)])


def _points(axes: Sequence[Coordinates]) -> Iterator[tuple[int, ...]]:
    return zip(*[axis.tolist() for axis in axes], strict=True)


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
