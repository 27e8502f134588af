"""The output's size, where the command line does not give one."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from conformance.spec.seeding import CHANNELS, regions_read, seeded_inputs
from conformance.spec.shapes import Shape, Shapes, constant_constraints, show_size
from refhalide.execute.buffers import covers
from refhalide.ir.expr import BufferField, Const, FuncSymbol
from refhalide.ir.program import Constraint, Function, Program
from refhalide.ir.schedule import Split
from refhalide.lang.running.requests import request_for
from refhalide.lower.graph import variants
from refhalide.support.errors import HalideError, UsageError

_LINE = 256
_SIDE = 64
_BATCH = 2
# An extent that the inputs allow to be this large is not limited by them.
_UNLIMITED = 1 << 14


def check_size(program: Program, size: Sequence[int]) -> None:
    output = program.functions[program.outputs[0]]
    name, rank = output.symbol.label, len(output.args)
    if len(size) != rank:
        form = "x".join("WHC"[:rank] if rank <= 3 else "N" * rank)
        fix = f"Pass --size {form}" if rank else "Leave the size out"
        raise UsageError(f"{name} has {rank} dimensions, and the size {show_size(size)} has {len(size)}. {fix}.")


def implied_size(program: Program, given: Mapping[str, Any], shapes: Sequence[Sequence[int]]) -> tuple[int, ...] | None:
    """From the output's constraints, or else from the largest of the inputs' `shapes` that has dimensions enough."""
    image = program.buffers[program.outputs[0]][0]
    rank = image.symbol.dimensions
    fixed = constant_constraints(image)
    if all(("extent", dimension) in fixed for dimension in range(rank)):
        return tuple(fixed["extent", dimension] for dimension in range(rank))
    # A colour input gives a grey output its size, but an image says nothing of how long a histogram is.
    fitting = [shape for shape in shapes if len(shape) == rank or len(shape) > rank > 1]
    return constrained_size(program, max(fitting, key=math.prod)[:rank], given) if fitting else None


def constrained_size(program: Program, size: Sequence[int], given: Mapping[str, Any]) -> tuple[int, ...]:
    """The nearest size that the first output's constraints allow."""
    image = program.buffers[program.outputs[0]][0]
    shapes = Shapes(program, given)
    shapes[image.symbol] = Shape.dense(size)
    shapes.constrain(image)
    return tuple(shapes[image.symbol].extents)


def usual_extents(program: Program, func: FuncSymbol, side: int = _SIDE) -> tuple[int, ...]:
    """A small size that is made of whole tiles, so that no tail is forced on code that cannot have one."""
    function = program.functions[func]
    rank = len(function.args)
    extents = [side * _LINE // _SIDE] if rank == 1 else [side, side, CHANNELS, *[_BATCH] * rank][:rank]
    estimates = {d: extent for d, (_, extent) in program.buffers[func][0].estimates.items()}
    estimates |= {function.args.index(each.var): each.extent for each in function.schedule.estimates}
    for dimension, estimate in estimates.items():
        if isinstance(estimate, Const) and 0 < estimate.value <= max(extents[dimension], CHANNELS + 1):
            extents[dimension] = int(estimate.value)
    for dimension, name in enumerate(function.args):
        tile = max(split_factors([function], name), default=1)
        extents[dimension] = -(-extents[dimension] // tile) * tile
    image = program.buffers[func][0]
    bounds = [
        Constraint(BufferField(image.symbol, "extent", function.args.index(each.var)), each.extent, each.source)
        for each in function.schedule.bounds
        if each.extent
    ]
    shapes = Shapes(program, {})
    shapes[image.symbol] = Shape.dense(extents)
    shapes.constrain(replace(image, constraints=tuple(bounds)))
    return tuple(shapes[image.symbol].extents)


def split_factors(functions: Iterable[Function], var: str = "") -> list[int]:
    """The constant factors by which they split a variable of that name, or of any."""
    stages = [each for function in functions for stage in function.schedule.stages for each in variants(stage)]
    splits = [step for stage in stages for step in stage.rewrites if isinstance(step, Split)]
    factors = [each.factor for each in splits if var in ("", each.old.partition(".")[0])]
    return sorted({int(each.value) for each in factors if isinstance(each, Const) and each.value > 0})


def chosen_size(program: Program, given: Mapping[str, Any]) -> tuple[int, ...]:
    """In each dimension, all that the bound inputs allow if they set a limit, and otherwise the usual extent."""
    usual = constrained_size(program, usual_extents(program, program.outputs[0]), given)
    size = [1] * len(usual)
    if all(image.data is None and symbol.name not in given for symbol, image in program.images.items()):
        return usual
    if not _fits(program, size, given):
        return usual
    for dimension, extent in enumerate(usual):
        low, high = 1, _UNLIMITED + 1
        while high - low > 1:
            middle = _UNLIMITED if high > _UNLIMITED else (low + high) // 2
            trial = [middle if d == dimension else 1 for d in range(len(size))]
            low, high = (middle, high) if _fits(program, trial, given) else (low, middle)
        size[dimension] = extent if low == _UNLIMITED else low
    return constrained_size(program, size, given)


def _fits(program: Program, size: Sequence[int], given: Mapping[str, Any]) -> bool:
    unbound = [each for each, image in program.images.items() if image.data is None and each.name not in given]
    try:
        request = request_for(program, size, {**given, **seeded_inputs(program, unbound, size, size, given)})
        read = regions_read(request)
    except HalideError:
        return False
    return all(covers(array, read[symbol]) for symbol, array in request.inputs.items() if symbol not in unbound)
