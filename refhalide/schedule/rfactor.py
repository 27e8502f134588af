"""`rfactor`: partial results for some reduction variables go to a new Func, and the update merges them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from refhalide.ir.definition import Definition
from refhalide.ir.expr import Call, Const, Domain, FuncSymbol, Node, Op, ReductionRange, ReductionVar, Var, rewrite
from refhalide.ir.schedule import Fuse, Loop, LoopKind, LoopName, Rename, Rewrite, Role, Split, StageSchedule
from refhalide.ir.types import BOOL, I32
from refhalide.schedule.associativity import as_fold
from refhalide.schedule.directives import descendants, find_loop
from refhalide.support.errors import ScheduleError


def rfactor(
    func: FuncSymbol,
    args: Sequence[str],
    schedule: StageSchedule,
    preserved: Sequence[tuple[LoopName, str]],
    partial: FuncSymbol,
) -> tuple[Definition, StageSchedule, StageSchedule]:
    """Returns the pure definition and the update of `partial`, and the update that merges it into `func`."""
    if schedule.reuses:
        raise ScheduleError("the stage has a reuse buffer. Call rfactor first, and reuse_at on the Func that it gives.")
    kept = _kept_loops(args, schedule, preserved)
    definition, ranges, pure_rewrites = _flattened(schedule)
    fold = as_fold(func, definition)
    if fold is None:
        raise ScheduleError("the update is not associative, or not in a form that can be proved so.")
    reductions = [loop for loop in schedule.loops if loop.role is not Role.PURE]
    if not fold.commutative and {loop.name for loop in reductions[len(reductions) - len(kept) :]} != kept.keys():
        raise ScheduleError("the update is not commutative, so only its outermost reduction variables can be kept.")

    def domain(names: list[str]) -> Domain | None:
        return Domain(partial.name, definition.source, tuple(ranges[name] for name in names)) if names else None

    def read(symbol: FuncSymbol, indices: Sequence[Node]) -> list[Node]:
        return [Call(zero.type, tuple(indices), symbol, i, definition.source) for i, zero in enumerate(fold.identity)]

    inner = domain([loop.name for loop in reductions if loop.name not in kept])
    moved: dict[str, Node] = {r.name: ReductionVar(r.name, inner) for r in inner.ranges} if inner else {}
    moved |= {name: Var(var) for name, var in kept.items()}
    indices = _substituted([*definition.args, *(Var(var) for var in kept.values())], moved)
    within = [_op("ge", moved[name], ranges[name].min) for name in kept]
    within += [_op("lt", moved[name], _op("add", ranges[name].min, ranges[name].extent)) for name in kept]
    within += _substituted([definition.predicate] if definition.predicate else [], moved)
    values = fold.combine(read(partial, indices), _substituted(fold.items, moved))
    partial_update = StageSchedule(
        Definition(indices, values, definition.source, inner, _all(within)),
        tuple(
            replace(loop, name=kept[loop.name], role=Role.PURE) if loop.name in kept else loop
            for loop in schedule.loops
        ),
        pure_rewrites,
    )

    outer = domain([loop.name for loop in reductions if loop.name in kept])
    point = tuple(Var(name) for name in args)
    merged = fold.combine(
        read(func, point), read(partial, [*point, *(ReductionVar(name, outer) for name in kept if outer)])
    )
    was_pure = {arg.name for arg in definition.args if isinstance(arg, Var)}
    loops = [
        loop if loop.role is Role.PURE else Loop(loop.name, Role.ORDERED_REDUCTION, _ordered(loop.kind))
        for loop in schedule.loops
        if loop.role is Role.PURE or loop.name in kept
    ]
    loops[-1:-1] = [Loop(name) for name in args if name not in was_pure]
    merge = Definition(point, merged, definition.source, outer)
    start = Definition((*point, *(Var(var) for var in kept.values())), fold.identity, definition.source)
    return (
        start,
        partial_update,
        replace(schedule, definition=merge, loops=tuple(loops), rewrites=pure_rewrites, reassociated=True),
    )


def _ordered(kind: LoopKind) -> LoopKind:
    return kind if kind.is_ordered else LoopKind.SERIAL


def _kept_loops(
    args: Sequence[str], schedule: StageSchedule, preserved: Sequence[tuple[LoopName, str]]
) -> dict[str, str]:
    kept: dict[str, str] = {}
    for rvar, var in preserved:
        loop = schedule.loops[find_loop(schedule, rvar)]
        if loop.role is Role.PURE or loop.name in kept:
            raise ScheduleError(f"{rvar} must be a reduction variable, named once.")
        if var in args or var in kept.values() or any(other.is_called(var) for other in schedule.loops):
            raise ScheduleError(f"it already has a variable called {var}.")
        kept[loop.name] = var
    return {loop.name: kept[loop.name] for loop in schedule.loops if loop.name in kept}


def _flattened(schedule: StageSchedule) -> tuple[Definition, dict[str, ReductionRange], tuple[Rewrite, ...]]:
    """The definition in terms of its split and fused reduction loops, their ranges, and the remaining rewrites."""
    definition = schedule.definition
    ranges = {r.name: r for r in definition.ranges}
    reductions = descendants(schedule, ranges)
    roots = [*definition.args, *definition.values]
    guards = [definition.predicate] if definition.predicate else []
    remaining: list[Rewrite] = []

    def loop(name: str, extent: Node, low: Node | None = None) -> Node:
        assert definition.domain is not None
        ranges[name] = ReductionRange(name, low or Const(I32, 0), extent)
        return ReductionVar(name, definition.domain)

    for step in schedule.rewrites:
        match step:
            case Split() if step.old in reductions:
                old = ranges.pop(step.old)
                count = _op("div", _op("add", old.extent, _op("sub", step.factor, Const(I32, 1))), step.factor)
                offset = _op("add", _op("mul", loop(step.outer, count), step.factor), loop(step.inner, step.factor))
                guards.append(_op("lt", offset, old.extent))
                # The guard makes the limit idle, but bounds inference cannot see through the guard.
                meaning = {step.old: _op("add", _op("min", offset, _op("sub", old.extent, Const(I32, 1))), old.min)}
            case Fuse() if step.fused in reductions:
                if step.inner not in ranges or step.outer not in ranges:
                    raise ScheduleError("a loop that fuses a Var with an RVar cannot be factored.")
                inner, outer = ranges.pop(step.inner), ranges.pop(step.outer)
                fused = loop(step.fused, _op("mul", inner.extent, outer.extent))
                meaning = {
                    step.inner: _op("add", _op("mod", fused, inner.extent), inner.min),
                    step.outer: _op("add", _op("div", fused, inner.extent), outer.min),
                }
            case Rename() if step.old in reductions:
                old = ranges.pop(step.old)
                meaning = {step.old: loop(step.new, old.extent, old.min)}
            case _:
                remaining.append(step)
                continue
        roots, guards = list(_substituted(roots, meaning)), list(_substituted(guards, meaning))
    rank = len(definition.args)
    flat = replace(definition, args=tuple(roots[:rank]), values=tuple(roots[rank:]), predicate=_all(guards))
    return flat, ranges, tuple(remaining)


def _substituted(roots: Sequence[Node], meaning: dict[str, Node]) -> tuple[Node, ...]:
    return rewrite(roots, lambda node: meaning.get(node.name, node) if isinstance(node, ReductionVar) else node)


def _op(name: str, a: Node, b: Node) -> Node:
    return Op(BOOL if name in ("lt", "ge", "and") else I32, (a, b), name)


def _all(conditions: Sequence[Node]) -> Node | None:
    return reduce(lambda a, b: _op("and", a, b), conditions) if conditions else None
