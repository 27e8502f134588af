"""What each step is called in words."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from refhalide.execute.listeners import Bounds
from refhalide.ir.program import Request
from refhalide.ir.schedule import LoopKind, Split, TailStrategy
from refhalide.lower.graph import variants
from refhalide.lower.stages import Stage
from refhalide.support.errors import show_point, show_region
from refhalide.support.wording import counted
from refhalide.view.traces.events import Cell, Point, Region, Totals, Write

_SHIFT_DIRECTIONS = {0: "left", 1: "up"}


@dataclass
class Outcome:
    """The points of one store that get a remark. An earlier production computed `again`, and this one `twice`."""

    masked: list[Point] = field(default_factory=list)
    beyond: list[Point] = field(default_factory=list)
    again: list[Point] = field(default_factory=list)
    twice: list[Point] = field(default_factory=list)
    evicted: list[Point] = field(default_factory=list)


def _numbers(values: Sequence[int]) -> str:
    values = sorted(set(values))
    if len(values) > 2 and values[-1] - values[0] + 1 == len(values):
        return f"{values[0]} to {values[-1]}"
    if len(values) > 4:
        return f"{', '.join(map(str, values[:4]))} and {len(values) - 4} more"
    *rest, last = map(str, values)
    return f"{', '.join(rest)} and {last}" if rest else last


def _where(axes: Sequence[str], points: Sequence[Point]) -> str:
    columns = zip(*points, strict=True)
    return ", ".join(f"{axis} = {_numbers(values)}" for axis, values in zip(axes, columns, strict=True))


def _named(func: str, axes: Sequence[str], points: Sequence[Point]) -> str:
    return show_point(func, points[0]) if len(set(points)) == 1 else f"{func} at {_where(axes, points)}"


def start(request: Request, regions: Sequence[Region]) -> str:
    """What is asked for. `regions` are the outputs' buffers, which a schedule may have enlarged."""
    sentence = "Nothing has run yet."
    for region, arrays in zip(regions, request.outputs.values(), strict=True):
        sentence += f" {region.grid} is wanted over {arrays[0].region}."
        if region.extents != arrays[0].data.shape:
            sentence += f" Its schedule needs a buffer over {show_region(region.mins, region.extents)}."
    return sentence


def iteration(kind: LoopKind, title: str, value: str, first: int, last: int) -> str:
    """The start of an iteration, a vector or a task."""
    if kind is LoopKind.VECTORIZED:
        return f"The lanes of {title} = {value} run together."
    if kind.is_ordered:
        ending = f". It runs from {first} to {last}." if first < last else ", its only value."
        return f"The loop {title} is at {value}{ending}"
    tasks = counted(last - first + 1, "task")
    return f"The task {title} = {value} starts. The {tasks} of this loop may run at once, and take turns here."


def allocation(region: Region, size: int, axes: Sequence[str], folds: Mapping[int, int]) -> str:
    """An allocation of `size` bytes, and its folds."""
    where = show_region(region.mins, region.extents)
    sentence = f"{region.grid} is allocated over {where}, in {counted(size, 'byte')}."
    for d, factor in folds.items():
        sentence += f" It is folded, so it holds only {counted(factor, 'value')} of {axes[d]} at a time."
    return sentence


def production(func: str, bounds: Bounds, keeps_values: bool) -> str:
    """The region that a Func is about to compute."""
    if any(extent <= 0 for _, extent in bounds):
        return f"Nothing new is needed of {func}."
    region = show_region([low for low, _ in bounds], [extent for _, extent in bounds])
    kept = " What it computed before is kept." if keeps_values else ""
    return f"{func} is about to be computed over {region}.{kept}"


def skipped(condition: str, func: str, axes: Sequence[str], points: Sequence[Point], is_partial: bool) -> str:
    """A false guard, by the points that it masks off if they are known."""
    if points:
        others = " The other lanes run one at a time." if is_partial else ""
        return f"The guard masks off {_named(func, axes, points)}.{others}"
    if is_partial:
        return f"The condition {condition} is false in some lanes, so what is under it is skipped there."
    return f"The condition {condition} is false, so what is under it is skipped."


def stored(func: str, stage: Stage, writes: Sequence[Write], outcome: Outcome) -> str:
    """What one store computed and read, and what it masked, wasted, repeated or evicted."""
    axes = stage.function.args
    parts = []
    if writes and stage.function.schedule.is_reuse_buffer:
        came_from = [show_point(*each) for each in writes[0].reads]
        verb = "takes in" if stage.index else "shifts: it takes the value of"
        return f"{_named(func, axes, [writes[0].cell.point])} {verb} {', '.join(came_from) or 'a new value'}."
    if writes:
        what = _named(func, axes, [each.cell.point for each in writes])
        verb = "update" if stage.index else "compute"
        parts.append(f"One vector {verb}s {what}" if len(writes) > 1 else f"{what} is {verb}d")
        sources = Counter(cell.grid for cell in {cell: None for each in writes for cell in each.reads})
        listed = " and ".join(f"{counted(count, 'value')} of {name}" for name, count in sources.items())
        parts[0] += f", from {listed}." if listed else "."
    if outcome.masked:
        parts.append(f"The store to {_named(func, axes, outcome.masked)} is masked off.")
    if outcome.beyond:
        parts.append(f"Nothing needs {_named(func, axes, outcome.beyond)}: the tail computes it anyway.")
    if outcome.again:
        which = "that" if len(outcome.again) == len(writes) else _where(axes, outcome.again)
        parts.append(f"An earlier iteration computed {which} too, so the work is repeated.")
    if outcome.evicted:
        parts.append(f"In the fold, this evicts {_named(func, axes, outcome.evicted)}.")
    return " ".join(parts) or "Nothing is stored."


def overlaps(stage: Stage, visits: Mapping[tuple[int, Point], int]) -> dict[int, set[int]]:
    """By axis, the coordinates at which every point of one production was stored to more than once."""
    found = {}
    names = list(stage.variables)
    for axis, name in stage.pure.items():
        position = names.index(name)
        counts = [(point[position], count) for (index, point), count in visits.items() if index == stage.index]
        once = {coordinate for coordinate, count in counts if count == 1}
        twice = {coordinate for coordinate, count in counts if count > 1}
        found[axis] = twice - once if once else set()
    return found


def repeated(stage: Stage, points: Sequence[Point], overlapping: Mapping[int, set[int]]) -> str:
    """Why one production stored to these points twice. `overlapping` comes from `overlaps`."""
    steps = [step for each in variants(stage.function.schedule.stages[stage.index]) for step in each.rewrites]
    shifts = any(isinstance(step, Split) and step.tail is TailStrategy.ShiftInwards for step in steps)
    for axis, coordinates in overlapping.items():
        low = high = points[0][axis]
        if low in coordinates:
            while low - 1 in coordinates:
                low -= 1
            while high + 1 in coordinates:
                high += 1
            cause = f"The last tile shifts {_SHIFT_DIRECTIONS.get(axis, 'back')} by {high - low + 1}"
            which = f"{stage.function.args[axis]} = {_numbers(range(low, high + 1))} {'is' if low == high else 'are'}"
            return f"{cause if shifts else 'The tiles overlap'}, so {which} computed again."
    return "The tiles overlap, so this is computed again."


def lost_update(cell: Cell, earlier: int, later: int) -> str:
    """What can go wrong when two tasks update one point."""
    return (
        f" The tasks T{earlier} and T{later} both write {show_point(*cell)}. On real threads each may read the old "
        "value before the other writes, and then one update is lost."
    )


def end(totals: Totals) -> str:
    """The totals of a run that finished."""
    return (
        f"Done, in {counted(totals.stores, 'store')} and {counted(totals.loads, 'load')}. "
        f"With inlined Funcs, {counted(sum(totals.work.values()), 'point')} were worked out. "
        f"Of the stores, {totals.repeated:,} repeated earlier work and {totals.wasted:,} were never needed. "
        f"At most {counted(totals.peak_bytes, 'byte')} were live."
    )
