"""`compute_with`: stages of different Funcs share their outer loops."""

from collections.abc import Callable
from functools import partial
from graphlib import CycleError, TopologicalSorter

from refhalide.ir.expr import FuncSymbol
from refhalide.ir.schedule import ComputeWith, LoopAlignStrategy
from refhalide.lower.plan import Choice, Nest
from refhalide.lower.stages import Stage
from refhalide.support.errors import ScheduleError

_Key = tuple[FuncSymbol, int]
_ALIGNED_END = {LoopAlignStrategy.AlignStart: 0, LoopAlignStrategy.AlignEnd: 1}


def fuse_group(steps: dict[_Key, Choice], copy_of: Callable[[Nest], Nest]) -> list[Choice]:
    """Merges each stage into the one that it is computed with, and returns those that remain, in running order.

    A stage that joins a specialized one joins each of its nests, and `copy_of` makes another nest for that.
    """
    parents: dict[_Key, _Key] = {}
    for key, choice in steps.items():
        if (shared := choice.schedule.compute_with) and shared.level.func:
            parents[key] = shared.level.func, shared.level.stage or 0
    if not parents:
        return list(steps.values())

    def head(key: _Key) -> _Key:
        return head(parents[key]) if key in parents else key

    try:
        merge_order = list(TopologicalSorter({key: [parent] for key, parent in parents.items()}).static_order())
        after: dict[_Key, list[_Key]] = {head(key): [] for key in steps}
        for func, index in steps:
            if index and head((func, index - 1)) != head((func, index)):
                after[head((func, index))].append(head((func, index - 1)))
        TopologicalSorter(after).prepare()
        by_func = TopologicalSorter[FuncSymbol]()
        for key, parent in parents.items():
            by_func.add(key[0], parent[0])
        by_func.prepare()
    except CycleError:
        func, shared = (key := next(iter(parents)))[0], steps[key].schedule.compute_with
        raise ScheduleError(
            f"{func.label}.compute_with is refused: its stages would wait for each other.",
            shared.level.source if shared else None,
        ) from None
    for (func, index), parent in parents.items():
        shared, earlier = steps[func, index].schedule.compute_with, (func, index - 1)
        if shared and earlier in parents and head(earlier) == head(parent):
            before = steps[earlier].schedule.compute_with
            if before and (parents[earlier], before.level.var, before.alignment) != (
                parent,
                shared.level.var,
                shared.alignment,
            ):
                raise ScheduleError(
                    f"{func.label}.compute_with is refused: two of its stages share one nest in different ways, so "
                    "the later could overtake the earlier.",
                    shared.level.source,
                )
    nests = {key: _nests_of(choice) for key, choice in steps.items()}
    for key in merge_order:
        if key in parents and (shared := steps[key].schedule.compute_with):
            if steps[key].branches:
                raise _refusal(steps[key].stage, shared, "a stage with specializations cannot join another's loops.")
            nests[key] += [copy_of(nests[key][0]) for _ in nests[parents[key]][1:]]
            for parent_nest, child_nest in zip(nests[parents[key]], nests[key], strict=False):
                _merge(parent_nest, child_nest, shared)
    order: list[_Key] = []
    while len(order) < len(after):
        # Until a shared nest has run, a child's stages go before its parent's.
        ready = list(steps)[:: 1 if set(order) & set(parents.values()) else -1]
        order.append(next(key for key in ready if key in after and key not in order and set(after[key]) <= set(order)))
    return [steps[key] for key in order]


def _nests_of(choice: Choice) -> list[Nest]:
    inner = [nest for _, taken in choice.branches if taken for nest in _nests_of(taken)]
    return [*inner, choice.otherwise] if choice.otherwise else inner


def _refusal(stage: Stage, shared: ComputeWith, reason: str) -> ScheduleError:
    return ScheduleError(f"{stage.title}.compute_with is refused: {reason}", shared.level.source)


def _merge(parent: Nest, child: Nest, shared: ComputeWith) -> None:
    refuse = partial(_refusal, child.stage, shared)
    depths = [
        next((depth for depth, loop in enumerate(nest.loops.values(), 1) if loop.is_called(shared.level.var)), None)
        for nest in (parent, child)
    ]
    if depths[0] is None or depths[0] != depths[1]:
        raise refuse(f"both stages must have a loop {shared.level.var}, with the same loops outside it.")
    theirs, ours = list(parent.loops)[: depths[0]], list(child.loops)[: depths[0]]
    for site, own in zip(theirs, ours, strict=True):
        a, b = parent.loops[site], child.loops[own]
        if (a.name.rpartition(".")[2], a.kind, a.role, a.device) != (
            b.name.rpartition(".")[2],
            b.kind,
            b.role,
            b.device,
        ):
            raise refuse(f"its loop {b.name} does not match the loop {a.name} of {parent.stage.title}.")
        strategy = next((how for var, how in shared.alignment if b.is_called(var)), LoopAlignStrategy.Auto)
        site.nests.append(child)
        child.shifts[site] = (parent, _ALIGNED_END[strategy]) if strategy in _ALIGNED_END else None
        site.guards += own.guards
    for inner in ours[-1].body:
        inner.parent = theirs[-1]
    theirs[-1].body += ours[-1].body
    renamed = dict(zip(ours, theirs, strict=True))
    child.loops = {renamed.get(site, site): loop for site, loop in child.loops.items()}
    child.own_vars = {renamed.get(site, site): var for site, var in child.own_vars.items()}
