"""The directives that reshape one stage's loops. Each checks that it keeps the answer, then returns a new schedule."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from refhalide.ir.definition import Definition
from refhalide.ir.expr import Const, FuncSymbol, Node, Var
from refhalide.ir.schedule import (
    OUTERMOST,
    DeviceAPI,
    Fuse,
    Loop,
    LoopKind,
    LoopName,
    Rename,
    Role,
    Split,
    StageSchedule,
    TailStrategy,
)
from refhalide.schedule.associativity import as_fold
from refhalide.schedule.dependence import independent_variables, stores_one_value
from refhalide.support.errors import ScheduleError
from refhalide.support.source import SourceLine

BLENDS = (TailStrategy.ShiftInwardsAndBlend, TailStrategy.RoundUpAndBlend)


def plain_schedule(func: FuncSymbol, definition: Definition) -> StageSchedule:
    """Reduction variables innermost, then the pure variables in the order written."""
    definition = definition.expanded
    independent = independent_variables(func, definition) if definition.domain else set()
    roles = {True: Role.INDEPENDENT_REDUCTION, False: Role.ORDERED_REDUCTION}
    loops = [Loop(r.name, roles[r.name in independent]) for r in definition.ranges]
    loops += [Loop(name) for name in dict.fromkeys(arg.name for arg in definition.args if isinstance(arg, Var))]
    return StageSchedule(definition, (*loops, Loop(OUTERMOST)))


def find_loop(schedule: StageSchedule, var: LoopName) -> int:
    for position, loop in enumerate(schedule.loops):
        if loop.is_called(var.name):
            return position
    names = ", ".join(loop.name.rpartition(".")[2].replace("$", ".") for loop in schedule.loops[:-1])
    raise ScheduleError(f"it has no loop over {var}. Its loops, innermost first, are: {names or 'none'}.")


def with_loops(schedule: StageSchedule, position: int, *loops: Loop) -> StageSchedule:
    return replace(schedule, loops=(*schedule.loops[:position], *loops, *schedule.loops[position + 1 :]))


def split(
    schedule: StageSchedule,
    old: LoopName,
    outer: LoopName,
    inner: LoopName,
    factor: Node,
    tail: TailStrategy,
    is_update: bool,
    source: SourceLine | None,
) -> StageSchedule:
    """`for old` becomes `for outer: for inner in [0, factor)`, with `old = outer * factor + inner`."""
    position = find_loop(schedule, old)
    loop = schedule.loops[position]
    _check_new_names(schedule, [outer, inner], [old], old.is_rvar)
    if isinstance(factor, Const) and factor.value <= 0:
        raise ScheduleError(f"the factor must be positive, and it is {factor.value}.")
    if tail is TailStrategy.Auto:
        tail = _auto_tail(schedule, loop, factor, is_update)
    _check_tail(schedule, loop, tail, is_update)
    step = Split(loop.name, f"{loop.name}.{outer.name}", f"{loop.name}.{inner.name}", factor, tail, source)
    schedule = with_loops(
        schedule,
        position,
        replace(loop, name=step.inner, is_hidden=False),
        replace(loop, name=step.outer, interval=None, is_hidden=False),
    )
    return _checked_for_blend_races(replace(schedule, rewrites=(*schedule.rewrites, step)))


def fuse(func: FuncSymbol, schedule: StageSchedule, inner: LoopName, outer: LoopName, fused: LoopName) -> StageSchedule:
    """`for outer: for inner` becomes `for fused`, in the inner loop's place, with `inner` varying fastest."""
    first, second = (schedule.loops[find_loop(schedule, var)] for var in (inner, outer))
    if first is second:
        raise ScheduleError(f"it fuses {inner} with itself.")
    _check_new_names(schedule, [fused], [inner, outer], inner.is_rvar or outer.is_rvar)
    rest = [loop for loop in schedule.loops if loop is not second]
    position = rest.index(first)
    schedule = _in_order(func, schedule, [*rest[: position + 1], second, *rest[position + 1 :]])
    step = Fuse(first.name, second.name, f"{first.name}.{fused.name}")
    rest[position] = replace(first, name=step.fused, is_hidden=False, role=max(first.role, second.role))
    return _checked_for_blend_races(replace(schedule, loops=tuple(rest), rewrites=(*schedule.rewrites, step)))


def rename(schedule: StageSchedule, old: LoopName, new: LoopName) -> StageSchedule:
    position = find_loop(schedule, old)
    _check_new_names(schedule, [new], [old], old.is_rvar)
    loop = schedule.loops[position]
    step = Rename(loop.name, f"{loop.name}.{new.name}")
    return replace(
        with_loops(schedule, position, replace(loop, name=step.new, is_hidden=False)),
        rewrites=(*schedule.rewrites, step),
    )


def hidden(schedule: StageSchedule, var: LoopName) -> StageSchedule:
    position = find_loop(schedule, var)
    return with_loops(schedule, position, replace(schedule.loops[position], is_hidden=True))


def reorder(func: FuncSymbol, schedule: StageSchedule, order: Sequence[LoopName]) -> StageSchedule:
    """The named loops, innermost first, take the places that they held between them. The others stay."""
    positions = [find_loop(schedule, var) for var in order]
    if len(set(positions)) < len(positions):
        raise ScheduleError("it names a loop twice.")
    loops = list(schedule.loops)
    for place, position in zip(sorted(positions), positions, strict=True):
        loops[place] = schedule.loops[position]
    if loops[-1].name != OUTERMOST:
        raise ScheduleError("nothing can go outside Var.outermost().")
    return _in_order(func, schedule, loops)


def set_kind(
    func: FuncSymbol,
    schedule: StageSchedule,
    var: LoopName,
    kind: LoopKind,
    source: SourceLine | None,
    device: DeviceAPI | None = None,
) -> StageSchedule:
    position = find_loop(schedule, var)
    loop = schedule.loops[position]
    if loop.role is Role.ORDERED_REDUCTION and not kind.is_ordered and not schedule.allow_races:
        if not schedule.atomic:
            raise ScheduleError(
                f"iterations of {var} may store to the same site, or read what another stores, so running them "
                "together is a race. Use rfactor, or call atomic() or allow_race_conditions() first."
            )
        if not stores_one_value(func, schedule.definition):
            if not schedule.trusted_associative and as_fold(func, schedule.definition) is None:
                raise ScheduleError("the update is not associative, so even atomic iterations cannot run in any order.")
            schedule = replace(schedule, reassociated=True)
    if loop.interval and kind is not LoopKind.SERIAL:
        raise ScheduleError(f"{var} is pipelined, so it must stay serial.")
    changed = replace(loop, kind=kind, source=source, device=device or loop.device)
    return _checked_for_blend_races(with_loops(schedule, position, changed))


def descendants(schedule: StageSchedule, names: Iterable[str]) -> set[str]:
    """These variables, and all that were made from them."""
    found = set(names)
    for step in schedule.rewrites:
        match step:
            case Split() if step.old in found:
                found |= {step.outer, step.inner}
            case Fuse() if step.inner in found or step.outer in found:
                found.add(step.fused)
            case Rename() if step.old in found:
                found.add(step.new)
    return found


def _inside_split(schedule: StageSchedule, loop: Loop, *tails: TailStrategy) -> bool:
    splits = [step for step in schedule.rewrites if isinstance(step, Split) and (not tails or step.tail in tails)]
    return loop.name in descendants(schedule, [step.inner for step in splits])


def _auto_tail(schedule: StageSchedule, loop: Loop, factor: Node, is_update: bool) -> TailStrategy:
    if is_update:
        exact = loop.role is not Role.PURE or _inside_split(schedule, loop)
        return TailStrategy.GuardWithIf if exact else TailStrategy.RoundUp
    # Beneath a shifted split, the shift already keeps every tile inside the region.
    shifted: dict[str, Node] = {}
    for step in schedule.rewrites:
        if isinstance(step, Split) and step.tail is TailStrategy.ShiftInwards:
            shifted[step.outer] = step.factor
        elif isinstance(step, Split) and step.old in shifted:
            shifted[step.inner] = shifted[step.outer] = shifted[step.old]
        elif isinstance(step, Rename) and step.old in shifted:
            shifted[step.new] = shifted[step.old]
    earlier = shifted.get(loop.name)
    no_larger = isinstance(earlier, Const) and isinstance(factor, Const) and factor.value <= earlier.value
    return TailStrategy.RoundUp if no_larger or earlier is factor else TailStrategy.ShiftInwards


def _check_tail(schedule: StageSchedule, loop: Loop, tail: TailStrategy, is_update: bool) -> None:
    if loop.role is not Role.PURE and tail not in (TailStrategy.GuardWithIf, TailStrategy.Predicate):
        raise ScheduleError(f"{tail.name} would change which points a reduction visits. Use GuardWithIf.")
    if is_update and tail is TailStrategy.ShiftInwards:
        raise ScheduleError(
            "ShiftInwards would apply the update twice to some points. Use GuardWithIf or ShiftInwardsAndBlend."
        )
    if is_update and tail is TailStrategy.RoundUp and _inside_split(schedule, loop):
        raise ScheduleError(
            "RoundUp on the inner variable of a split would apply the update twice to some points. Use GuardWithIf."
        )
    if tail is TailStrategy.PredicateLoads and _inside_split(schedule, loop):
        raise ScheduleError(
            "PredicateLoads on the inner variable of a split would overwrite the next tile with garbage."
        )
    if _inside_split(schedule, loop, TailStrategy.PredicateStores, TailStrategy.PredicateLoads):
        raise ScheduleError("the inner variable of a PredicateLoads or PredicateStores split cannot be split again.")


def _check_new_names(schedule: StageSchedule, new: list[LoopName], old: list[LoopName], is_rvar: bool) -> None:
    if len({var.name for var in new}) < len(new):
        raise ScheduleError(f"the two new loops are both called {new[0]}.")
    for var in new:
        if var.is_rvar != is_rvar:
            raise ScheduleError(f"{var} must be {'an RVar' if is_rvar else 'a Var'}, like the loop that it replaces.")
        if var not in old and any(loop.is_called(var.name) for loop in schedule.loops):
            raise ScheduleError(f"it already has a loop called {var}.")


def _in_order(func: FuncSymbol, schedule: StageSchedule, loops: Sequence[Loop]) -> StageSchedule:
    before, after = (
        [loop for loop in order if loop.role is Role.ORDERED_REDUCTION] for order in (schedule.loops, loops)
    )
    regroups = before != after and not stores_one_value(func, schedule.definition)
    if regroups:
        fold = as_fold(func, schedule.definition)
        if fold is None or not fold.commutative:
            raise ScheduleError(
                "it changes the order of the reduction, and the update is not commutative and associative, so the "
                "answer would change."
            )
    return replace(schedule, loops=tuple(loops), reassociated=schedule.reassociated or regroups)


def _checked_for_blend_races(schedule: StageSchedule) -> StageSchedule:
    """A blend reads and rewrites points of the tile next to it, which a parallel task may be storing."""
    parallel = {
        loop.name for loop in schedule.loops if not loop.kind.is_ordered and loop.kind is not LoopKind.VECTORIZED
    }
    if not parallel or schedule.allow_races:
        return schedule
    for step in schedule.rewrites:
        if isinstance(step, Split) and step.tail in BLENDS:
            origin = step.old.partition(".")[0]
            if parallel & descendants(schedule, [origin]):
                raise ScheduleError(f"{step.tail.name} on {origin} races with a parallel loop made from {origin}.")
    return schedule
