"""Has one of real Halide's autoschedulers schedule a pipeline, and reads the result back."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from conformance.backends.halide import client
from conformance.recipes.recipe import Step
from conformance.recipes.recording import recipe_of
from conformance.recipes.script import directives_of, script_of
from conformance.spec.definition import Autoscheduler
from refhalide import Pipeline
from refhalide.interop.hlpipe import deserialize_pipeline
from refhalide.ir.expr import Const, Node
from refhalide.ir.program import Array, Program, Request
from refhalide.ir.schedule import Level, LoopName
from refhalide.lang.functions.copying import unscheduled_copy

# Adams2019 can take minutes.
_TIMEOUT_SECONDS = 1800
Region = list[tuple[int, int]]


def autoscheduled(plain: Request, original: Pipeline, autoscheduler: Autoscheduler) -> tuple[Pipeline, str]:
    """Also returns a note. `plain` is `original` with no schedule. The result has the same Params and ImageParams.

    The pipeline's own estimates are used, so that the schedule is the one that would ship. The data stands in for
    any that it lacks.
    """
    written = original._freeze()
    regions = []
    for func, arrays in zip(written.outputs, plain.outputs.values(), strict=True):
        function = written.functions[func]
        own = {function.args.index(each.var): (each.min, each.extent) for each in function.schedule.estimates}
        regions.append(_region(arrays[0], {**written.buffers[func][0].estimates, **own}))
    images = {symbol: array for symbol, array in plain.inputs.items() if symbol.role == "input"}
    estimates: dict[str, Any] = {
        symbol.name: _region(array, plain.program.images[symbol].estimates) for symbol, array in images.items()
    }
    for param, value in plain.params.items():
        estimate = plain.program.params[param].estimate
        guess = value if estimate is None else estimate
        estimates[param.name] = bool(guess) if param.type.is_bool else guess
    task = {"do": "autoschedule", "autoscheduler": autoscheduler.name, "options": dict(autoscheduler.options)}
    reply = client.ask(
        {
            **task,
            "target": autoscheduler.target,
            "script": script_of(recipe_of(plain)),
            "regions": regions,
            "estimates": estimates,
        },
        _TIMEOUT_SECONDS,
    )
    pipeline = deserialize_pipeline(reply["serialised"], unscheduled_copy(original)._inputs())
    size = "x".join(str(extent) for _, extent in regions[0]) or "a scalar"
    note = f"{autoscheduler.name} of Halide {reply['version']} scheduled it for {size} on {autoscheduler.target}."
    if _updates(pipeline._freeze()) > _updates(plain.program):
        note += " It used rfactor, and the oracle saw the reduction as that left it."
    return pipeline, note


def directives_to_paste(scheduled: Request, original: Program) -> list[str]:
    """The script that Halide scheduled calls implicit variables x, y and c. These lines use their real names."""
    own = {func.label: function.args for func, function in original.functions.items()}

    def renamed(func: Any, name: str) -> str:
        args = scheduled.program.functions[func].args if func in scheduled.program.functions else ()
        return dict(zip(args, own.get(func.label, ()), strict=False)).get(name, name)

    def argument(step: Step, value: Any) -> Any:
        if isinstance(value, LoopName):
            return value._replace(name=renamed(step.stage.target, value.name))
        if isinstance(value, Level) and value.func:
            return replace(value, var=renamed(value.func, value.var))
        return tuple(argument(step, each) for each in value) if isinstance(value, tuple) else value

    recipe = recipe_of(scheduled)
    steps = [replace(step, args=argument(step, step.args)) for step in recipe.steps if step.name != "set_estimate"]
    return directives_of(recipe, steps)


def _region(array: Array, own: Mapping[int, Sequence[Node | None]]) -> Region:
    region = list(zip(array.mins, array.data.shape, strict=True))
    for dimension, (low, extent) in own.items():
        if isinstance(low, Const) and isinstance(extent, Const):
            region[dimension] = int(low.value), int(extent.value)
    return region


def _updates(program: Program) -> int:
    return sum(len(function.definitions) - 1 for function in program.functions.values())
