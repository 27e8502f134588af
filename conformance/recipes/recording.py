"""From a request to its recipe."""

import enum
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

import refhalide as hl
from conformance.recipes.recipe import Recipe, StageName, Step, Target, reachable
from refhalide.ir.expr import FuncSymbol, Node
from refhalide.ir.program import Program, Request
from refhalide.ir.schedule import Directive
from refhalide.lang.coercion import as_node
from refhalide.lang.loops import with_start
from refhalide.lang.variables import loop_name
from refhalide.support.errors import ScheduleError

# Aimed at a Func that is not in the pipeline, these do nothing.
_HARMLESS_OUTSIDE = ("in_", "clone_in", "prefetch")


def recipe_of(request: Request) -> Recipe:
    program = request.program
    definitions = {func: function.definitions for func, function in program.functions.items()}
    algorithm = reachable(definitions, program.outputs)
    return Recipe(
        {func: stages for func, stages in definitions.items() if func in algorithm},
        tuple(_steps(program)),
        {symbol: (image, request.inputs[symbol]) for symbol, image in program.images.items()},
        {symbol: (param, request.params[symbol]) for symbol, param in program.params.items()},
        request.outputs,
        program.buffers,
        program.requirements,
        request.supplied,
    ).pruned()


def _steps(program: Program) -> Iterator[Step]:
    """An input keeps no log of calls, so each of its wrappers is made just before it is first needed."""
    waiting = {step.makes: step for step in _input_wrappers(program)}
    known: set[Target] = {*program.functions, *program.images}
    for directive in program.directives:
        step = _step(program, directive)
        if (outside := step.targets() - known) and step.name not in _HARMLESS_OUTSIDE:
            message = f"{directive.func.label}.{step.name} is refused: {outside.pop().label} is not in this pipeline."
            raise ScheduleError(message, directive.source)
        yield from [waiting.pop(func) for func in list(waiting) if func in step.targets()]
        yield step
    yield from waiting.values()


def _input_wrappers(program: Program) -> Iterator[Step]:
    for symbol, image in program.images.items():
        for func in dict.fromkeys(wrapper.func for wrapper in image.wrappers):
            consumers = [each.consumer for each in image.wrappers if each.func is func and each.consumer]
            yield Step(StageName(symbol), "in_", _consumers(program, consumers), makes=func)


def _consumers(program: Program, funcs: list[FuncSymbol]) -> tuple[Any, ...]:
    names = tuple(map(StageName, [func for func in funcs if func in program.functions] or funcs))
    return (names,) if len(names) > 1 else names


def _step(program: Program, directive: Directive) -> Step:
    stage = _stage(directive.func, directive.stage or 0, directive.branch)
    args, options = directive.args, directive.options
    if directive.name in ("in_", "clone_in"):
        only = next(iter([*args, *options.values()]), None)
        given = only if isinstance(only, list | tuple) else [only]
        consumers = _consumers(program, [each._record.symbol for each in given if each is not None])
        return Step(stage, directive.name, consumers, makes=directive.made)
    if directive.name == "memoize":
        return Step(stage, "memoize")
    if directive.name == "partition_storage":
        stated = dict(zip(("kind", "dim", "factor"), args, strict=False)) | options
        args, options = (), {name: value for name, value in stated.items() if value is not None}
    if directive.name == "prefetch":
        args = (*args[:2], *with_start(args[1], args[2:]))
    named = tuple((name, _argument(value)) for name, value in options.items())
    return Step(stage, directive.name, tuple(map(_argument, args)), named, directive.made)


def _stage(func: FuncSymbol, index: int, branch: tuple[int, ...]) -> StageName:
    conditions = list[Node]()
    schedule = func.owner.schedule.stages[index] if branch else None
    for position in branch:
        assert schedule is not None
        conditions.append(schedule.specializations[position].condition)
        schedule = schedule.specializations[position].schedule
    return StageName(func, index, tuple(conditions))


def _argument(value: Any) -> Any:
    match value:
        case hl.Var() | hl.RVar() | hl.RDom():
            return loop_name(value)
        case hl.Func() | hl.Stage():
            return _stage(value._record.symbol, value._index or 0, value._branch)
        case hl.ImageParam() | hl.Buffer() if value._symbol:
            return StageName(value._symbol)
        case hl.LoopLevel():
            return value._level
        case hl.Expr() if not value.defined():
            return None
        case None | bool() | int() | float() | str() | enum.Enum():
            return value
        case np.generic():
            return value.item()
        case _ if isinstance(value, Iterable) and not hasattr(value, "_as_node"):
            return tuple(map(_argument, value))
    return as_node(value)
