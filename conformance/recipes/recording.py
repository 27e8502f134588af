"""From a request to its recipe."""

from collections.abc import Iterator
from typing import Any

from conformance.recipes.portable import is_short_prefetch
from conformance.recipes.recipe import Recipe, Step, Target
from refhalide.ir.expr import FuncSymbol
from refhalide.ir.program import Program, Request
from refhalide.ir.schedule import Directive, StageName
from refhalide.support.errors import ScheduleError

# Aimed at a Func that is not in the pipeline, these do nothing.
_HARMLESS_OUTSIDE = ("in_", "clone_in", "prefetch")


def recipe_of(request: Request) -> Recipe:
    program = request.program
    return Recipe(
        {func: tuple(each.expanded for each in definitions) for func, definitions in program.algorithm.items()},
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
    stage = StageName(directive.func, directive.stage or 0, directive.branch)
    args, options = directive.args, directive.options
    if directive.name in ("in_", "clone_in"):
        only = next(iter([*args, *options.values()]), None)
        given = only if isinstance(only, tuple) else [only]
        consumers = _consumers(program, [each.target for each in given if each is not None])
        return Step(stage, directive.name, consumers, makes=directive.made)
    if directive.name == "memoize":
        return Step(stage, "memoize")
    if directive.name == "partition_storage":
        stated = dict(zip(("kind", "dim", "factor"), args, strict=False)) | options
        args, options = (), {name: value for name, value in stated.items() if value is not None}
    if is_short_prefetch(directive):
        args = (*args[:2], *args[1:])
    return Step(stage, directive.name, args, tuple(options.items()), directive.made)
