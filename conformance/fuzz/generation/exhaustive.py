"""Every schedule of a small pipeline, within a bounded space. `SPACE` says which."""

import math
from collections.abc import Iterator, Sequence

import refhalide as hl
from conformance.fuzz.generation import levels
from conformance.fuzz.generation.dice import Dice
from conformance.fuzz.generation.levels import Uses
from conformance.fuzz.generation.loops import handle, short_name
from refhalide.ir.schedule import LoopKind, Role
from refhalide.lang.functions.copying import unscheduled_copy
from refhalide.support.errors import UsageError

FACTOR = 4
MOST_SCHEDULES = 20_000
SPACE = (
    f"Each stage is left whole, or has one pure variable split by {FACTOR}, with the inner loop serial or vectorised "
    "and the tail GuardWithIf, RoundUp or ShiftInwards (blended, in an update). Each producer is inline, or computed "
    "at root or at any loop outside a vector, and stored there or at any legal level further out. A boundary "
    "condition stays inline."
)
T = hl.TailStrategy
_BOUNDARY_CONDITIONS = frozenset(hl.BoundaryConditions.__all__)


def all_choices(original: hl.Pipeline) -> list[tuple[int, ...]]:
    """The choices that make each schedule, for `scheduled`. Raises UsageError if there are too many."""
    _check_size(original)
    found = []
    for choices in _sequences(original):
        found.append(choices)
        if len(found) > MOST_SCHEDULES:
            raise _too_many()
    return found


def scheduled(original: hl.Pipeline, choices: Sequence[int]) -> hl.Pipeline:
    """A copy under the schedule that one of `all_choices` stands for."""
    remaining = iter(choices)
    return _schedule(original, Dice(lambda count: next(remaining)))


def _too_many() -> UsageError:
    return UsageError(
        f"This pipeline has more than {MOST_SCHEDULES:,} schedules to enumerate, which is the limit. Two Funcs of two "
        "dimensions fit, or three of one. Leave --exhaustive out to draw schedules at random."
    )


def _check_size(original: hl.Pipeline) -> None:
    """A lower bound on the count, which refuses most large pipelines at once."""
    functions = unscheduled_copy(original)._freeze().functions.values()
    stages = [
        stage for each in functions if each.symbol.label not in _BOUNDARY_CONDITIONS for stage in each.schedule.stages
    ]
    if (
        math.prod(1 + 6 * sum(loop.role is Role.PURE for loop in each.loops[:-1]) for each in stages)
        > MOST_SCHEDULES // 2
    ):
        raise _too_many()


def _sequences(original: hl.Pipeline) -> Iterator[tuple[int, ...]]:
    """Counts like an odometer, whose wheels are discovered as the schedule is made."""
    start: list[int] = []
    wheels: list[tuple[int, int]] = []

    def below(count: int) -> int:
        wheels.append((start[len(wheels)] if len(wheels) < len(start) else 0, count))
        return wheels[-1][0]

    while True:
        wheels.clear()
        _schedule(original, Dice(below))
        yield tuple(choice for choice, _ in wheels)
        while wheels and wheels[-1][0] + 1 == wheels[-1][1]:
            wheels.pop()
        if not wheels:
            return
        start[:] = [*(choice for choice, _ in wheels[:-1]), wheels[-1][0] + 1]


def _schedule(original: hl.Pipeline, dice: Dice) -> hl.Pipeline:
    pipeline = unscheduled_copy(original)
    program = pipeline._freeze()
    uses = Uses(pipeline)
    for symbol in reversed(uses.graph.order):
        func = uses.funcs[symbol]
        paths = uses.around(symbol)
        if symbol in program.outputs:
            uses.paths[symbol] = [()]
        elif symbol.label in _BOUNDARY_CONDITIONS or not dice.below(2):
            uses.inline.add(symbol)
            uses.paths[symbol] = paths
            continue
        else:
            scalar = [
                at for at in levels.shared(paths) if LoopKind.VECTORIZED not in levels.kinds(levels.up_to(paths, at))
            ]
            levels.place(func, "compute", level := dice.pick([None, *scalar]))
            uses.paths[symbol] = levels.up_to(paths, level)
            outside = levels.further_out(uses.paths[symbol])
            if choice := dice.below(1 + len(outside)):
                levels.place(func, "store", outside[choice - 1])
        for index in range(len(program.functions[symbol].definitions)):
            _split(dice, hl.Stage._of(func._record, index), index > 0)
    return pipeline


def _split(dice: Dice, stage: hl.Stage, is_update: bool) -> None:
    if loop := dice.pick([None, *(loop for loop in stage._loops.loops[:-1] if loop.role is Role.PURE)]):
        outer, inner = (hl.Var(f"{short_name(loop)}_{part}") for part in ("outer", "inner"))
        tail = dice.pick((T.GuardWithIf, T.RoundUp, T.ShiftInwardsAndBlend if is_update else T.ShiftInwards))
        stage.split(handle(loop), outer, inner, FACTOR, tail)
        if dice.below(2):
            stage.vectorize(inner)
