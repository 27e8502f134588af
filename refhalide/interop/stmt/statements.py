"""Runs statements, for every row of a scope."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from refhalide.interop.stmt import accesses
from refhalide.interop.stmt import syntax as sx
from refhalide.interop.stmt.dependence import Retry
from refhalide.interop.stmt.expressions import access_to, condition, evaluate, grid_called, refusal
from refhalide.interop.stmt.loops import Loop, Steps
from refhalide.interop.stmt.memory import Allocation, Buffer, Grid
from refhalide.interop.stmt.scope import Scope, Unbound
from refhalide.interop.stmt.values import CannotRun, Rows, Value, worst
from refhalide.ir.types import I32, I64

# Of the allocations that a batch's rows make at one statement.
_MOST_BATCH_BYTES = 1 << 26


def run_block(body: sx.Block, scope: Scope) -> Steps:
    if scope.is_atomic and scope.wave is None and all(isinstance(each, sx.Let | sx.Store) for each in body):
        return (yield from _in_waves(body, scope))
    outer = scope
    for statement in body:
        scope.machine.reach(statement.line)
        if scope is outer and isinstance(statement, sx.Let | sx.Allocate):
            scope = scope.inner()
        match statement:
            case sx.Let():
                _let(statement, scope)
            case sx.Store() if scope.is_atomic and scope.wave is None:
                yield from _in_waves([statement], scope)
            case sx.Store():
                _store(statement, scope)
            case sx.For():
                yield from Loop(statement, scope, run_block).run()
            case sx.If():
                yield from _if(statement, scope)
            case sx.Marked():
                is_atomic = statement.mark == "atomic"
                yield from run_block(statement.body, replace(scope, is_atomic=True) if is_atomic else scope)
            case sx.Realize():
                yield from run_block(statement.body, _realized(statement, scope))
            case sx.Fork():
                yield from _fork(statement, scope)
            case sx.Acquire():
                yield from _acquire(statement, scope)
            case sx.Allocate():
                scope.bind(statement.name, _allocated(statement, scope))
            case sx.Free():
                # A thread's registers are freed outside its loop, where they are already gone.
                if statement.name in scope.names and isinstance(memory := scope[statement.name].data, Allocation):
                    memory.is_freed = True
            case sx.Assert():
                if (failing := ~condition(statement.condition, scope).data).any():
                    raise refusal(statement.error, scope, failing)
            case sx.Evaluate(value=value):
                evaluate(value, scope)
                while isinstance(value, sx.LetIn):
                    value = value.body
                if isinstance(value, sx.Call) and value.name == "halide_semaphore_release":
                    yield True


def _let(statement: sx.Let, scope: Scope) -> None:
    scope.bind(statement.name, _named(evaluate(statement.value, scope), statement.name))


def _named(value: Value, name: str) -> Value:
    """A buffer passes its first name on to its memory, which is how a loop knows that it stores there."""
    if isinstance(value.data, Buffer):
        value.data.name = value.data.name or name.removesuffix(".buffer")
    return value


def _accesses(statement: sx.Store, scope: Scope) -> list[accesses.Access]:
    """One for each value."""
    site, count = statement.site, len(statement.values)
    predicate = condition(statement.predicate, scope) if statement.predicate else None
    if isinstance(site, sx.Load):
        return [access_to(site, predicate, scope)]
    grids = [grid_called(scope, f"{site.name}.{at}" if count > 1 else site.name) for at in range(count)]
    if None in grids:
        # Nor is it printed which element a read takes, so only a Tuple that is never read can be run.
        raise CannotRun(f"{site.name} is still a Tuple" if count > 1 else f"{site.name} has no storage")
    coordinates = [evaluate(each, scope).typed(I32) for each in site.args]
    found = [accesses.grid_access(scope, each, coordinates, predicate and predicate.data) for each in grids if each]
    for access in found if predicate else ():
        access.index.poison = worst([access.index.poison, predicate and predicate.poison])
    return found


def _store(statement: sx.Store, scope: Scope) -> None:
    sites = _accesses(statement, scope)
    values = [evaluate(each, scope) for each in statement.values]
    for access, value in zip(sites, values, strict=True):
        accesses.store(access, value)


def _in_waves(body: sx.Block, scope: Scope) -> Steps:
    """An atomic update. The lanes that store to one element take turns, and all others run together."""
    first = next((each for each in body if isinstance(each, sx.Store)), None)
    if first is None:
        return
    trial = scope.inner()
    for each in body[: body.index(first)]:
        assert isinstance(each, sx.Let)
        _let(each, trial)
    access = _accesses(first, trial)[0]
    addresses = np.broadcast_to(
        access.memory.locate(access.index.data, _narrowest(access), scope.rows)[0], access.shape
    )
    turns = _turns(addresses.T.ravel()).reshape(access.shape[::-1]).T
    order = np.argsort(turns.ravel(), kind="stable")
    for lanes in np.split(order, np.flatnonzero(np.diff(turns.ravel()[order])) + 1):
        rows = np.unique(lanes % scope.rows.size)
        wave = turns[:, rows] == turns.flat[lanes[0]]
        yield from run_block(body, replace(scope.only(rows), wave=wave))


def _narrowest(access: accesses.Access) -> Any:
    return min(access.memory.planes, key=lambda type_: type_.bytes, default=I32)


def _turns(addresses: Any) -> Any:
    """How often each address has come before."""
    order = np.argsort(addresses, kind="stable")
    ordered, turns = addresses[order], np.empty(addresses.size, np.int64)
    turns[order] = np.arange(addresses.size) - np.searchsorted(ordered, ordered)
    return turns


def _if(statement: sx.If, scope: Scope) -> Steps:
    test = condition(statement.condition, scope)
    if test.lanes > 1:
        raise CannotRun("a condition is a vector")
    scope = scope.under(test.poison)
    for body, taken in ((statement.then, test.data), (statement.otherwise, ~test.data)):
        if body and taken.any():
            yield from run_block(body, scope if taken.all() else scope.only(np.flatnonzero(taken)))


def _fork(statement: sx.Fork, scope: Scope) -> Steps:
    """The first task that can move does, so it gets as far ahead of the others as the semaphores let it."""
    tasks = [run_block(each, scope.inner()) for each in statement.tasks]
    if scope.machine.consumers_first:
        tasks.reverse()
    while tasks:
        has_moved = False
        for task in tasks:
            moved = next(task, None)
            if moved is None:
                tasks.remove(task)
            if has_moved := moved is not False:
                break
        yield has_moved


def _acquire(statement: sx.Acquire, scope: Scope) -> Steps:
    semaphore, count = evaluate(statement.semaphore, scope).data, int(evaluate(statement.count, scope).data.max())
    while semaphore.count < count:
        scope.machine.reach(statement.line)
        said = f"No task can move. One waits for {count} of a semaphore that has {semaphore.count}, {scope.place(0)}."
        scope.machine.waiting = scope.machine.finding("deadlock", said)
        yield False
    semaphore.count -= count
    yield from run_block(statement.body, scope)


def _sizes(extents: Sequence[Any], width: int, scope: Scope) -> Value:
    """In bytes. If the rows would take too much together, fewer are run at a time."""
    sizes = math.prod([np.maximum(each, 0).astype(np.float64) for each in extents], start=np.float64(width))
    survey = scope.machine.survey
    is_too_much = np.broadcast_to(sizes, scope.rows.size).sum() > _MOST_BATCH_BYTES
    if is_too_much and scope.rows.size > 1 and survey.most_lanes > 1:
        survey.most_lanes = max(1, survey.most_lanes // 4)
        raise Retry
    return Value(np.minimum(sizes, 2.0**62).astype(np.int64), I64)


def _allocated(statement: sx.Allocate, scope: Scope) -> Value:
    if statement.pointer:
        return _named(evaluate(statement.pointer, scope), statement.name)
    if statement.type is None:
        raise CannotRun(f"{statement.name} holds pointers")
    extents = [evaluate(each, scope).data for each in statement.extents]
    if statement.condition:
        extents.append(condition(statement.condition, scope).data.astype(np.int32))
    sizes = _sizes(extents, statement.type.bytes, scope)
    memory = Allocation(statement.name, sizes, scope.rows, len(scope.levels), is_padded=True)
    memory.is_on_device = scope.is_on_device
    if not statement.name.startswith("allocgroup"):
        memory.plane(statement.type)
    return Value(memory, None)


def _realized(statement: sx.Realize, scope: Scope) -> Scope:
    inner, name, depth = scope.inner(), statement.name, len(scope.levels)
    try:
        bounds = [(evaluate(low, scope), evaluate(extent, scope)) for low, extent in statement.bounds]
    except Unbound:
        sizes = Value(np.int64(scope.machine.survey.most_slots), I64)
        grid = Grid(Allocation(name, sizes, Rows(), depth, counts_elements=True), None)
        inner.bind(f"{name}(rows)", Value(np.arange(scope.rows.size), I64))
    else:
        extents = [extent.data for _, extent in bounds]
        strides = [Value(math.prod(extents[:d], start=np.int64(1)), I64) for d in range(len(bounds))]
        memory = Allocation(name, _sizes(extents, 1, scope), scope.rows, depth, counts_elements=True)
        grid = Grid(memory, [(*each, stride) for each, stride in zip(bounds, strides, strict=True)])
    inner.bind(f"{name}(grid)", Value(grid, None))
    return inner
