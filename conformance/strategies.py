"""Hypothesis strategies for pipelines, schedules, sizes and inputs.

A failing example's schedule is printed as a script, below Hypothesis's own report.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from hypothesis import note
from hypothesis import strategies as st

import refhalide as hl
from conformance.fuzz.generation import data
from conformance.fuzz.generation.algorithms import random_algorithm
from conformance.fuzz.generation.dice import Dice
from conformance.fuzz.generation.profiles import profile_for
from conformance.fuzz.generation.promises import add_a_promise
from conformance.fuzz.generation.requests import with_a_promise
from conformance.fuzz.generation.schedules import Schedules
from conformance.recipes.recording import recipe_of
from conformance.recipes.script import calls_of
from refhalide.execute import buffers, query_bounds
from refhalide.execute.buffers import covers
from refhalide.execute.evaluation import Binding
from refhalide.interop.recordings.adoption import adopted, buffer_like, our_type
from refhalide.ir.program import Array, Program, Request
from refhalide.ir.types import ScalarType
from refhalide.lang.expressions.types import scalar_of
from refhalide.lower.lowering import lower
from refhalide.support.errors import HalideError, ScheduleError
from refhalide.support.limits import deep_recursion

__all__ = ["inputs", "pipelines", "schedules", "sizes"]

_FAR, _PROBED_EXTENTS = 10_000, (*range(1, 10), 13, 17, 31)


def pipelines(*, exact_floats: bool = False) -> st.SearchStrategy[hl.Func]:
    """Unscheduled Funcs with their inputs bound, which are defined at any size.

    With `exact_floats`, no order of evaluation rounds, so Halide's default build must match too.
    """

    @st.composite
    def pipeline(draw: st.DrawFn) -> hl.Func:
        return random_algorithm(_dice(draw), profile_for(exact_floats=exact_floats), at_any_size=True)

    return pipeline()


def schedules(
    f: hl.Func | hl.Pipeline, size: Sequence[int] | None = None, *, gpu: bool = False, hls: bool = False
) -> st.SearchStrategy[Any]:
    """Copies of `f`, each under a legal schedule. They share its Params and inputs, and `f` is not changed.

    Given the `size` that they will be run at, they are legal at that size and with the inputs as now bound. Without it,
    they are legal wherever the algorithm is. If `f` lacks a boundary condition, that leaves only the exact tails.
    With `hls`, they have reuse buffers, banks and pipelines, which real Halide lacks.

    The copies of a real Halide Func are refhalide's. `check` and the oracle bind them as its inputs are bound.
    """
    f = adopted(f)
    program = _pipeline(f)._freeze()
    made = Schedules(_pipeline(f), profile_for("gpu" if gpu else "fpga" if hls else "cpu"))
    is_exposed = size is None and not _stays_inside(program)

    @st.composite
    def schedule(draw: st.DrawFn) -> hl.Func | hl.Pipeline:
        dice = _dice(draw)

        def finish(pipeline: hl.Pipeline) -> hl.Pipeline:
            if size is not None:
                with_a_promise(dice, pipeline, pipeline._request(size))
                return pipeline
            nest = lower(pipeline._freeze())
            if dice.percent(35):
                add_a_promise(dice, pipeline, nest, lambda term: term, is_exact=False)
            if not _can_be_enlarged(program := pipeline._freeze()):
                raise ScheduleError("At some size, enlarging the output would only make its tails reach further.")
            if not is_exposed and not _stays_inside(program):
                raise ScheduleError("It would read past an input at some size.")
            return pipeline

        pipeline = made.draw(dice, finish, exact=is_exposed)
        note(calls_of(recipe_of(_without_data(pipeline._freeze()))))
        return pipeline if isinstance(f, hl.Pipeline) else pipeline.outputs()[0]

    return schedule()


def sizes(f: hl.Func | hl.Pipeline) -> st.SearchStrategy[list[int]]:
    """Small sizes for `f`: extents of 1, and one either side of each of its split factors and their multiples."""
    program = _pipeline(adopted(f))._freeze()
    return st.composite(lambda draw: data.size(_dice(draw), program))()


def inputs(
    type: hl.Type, extents: Sequence[int], mins: Sequence[int] | None = None, *, tame: bool = False
) -> st.SearchStrategy[hl.Buffer]:
    """Buffers of noise and the type's extremes, often with padded rows. Their mins vary unless they are given.

    `tame` keeps int32, int64 and floats small and finite, for algorithms that would otherwise overflow. For one of
    real Halide's Types, they are real Halide's Buffers.
    """
    scalar = scalar_of(our_type(type))

    @st.composite
    def buffer(draw: st.DrawFn) -> Any:
        dice = _dice(draw)
        start = data.mins(dice, len(extents)) if mins is None else mins
        return buffer_like(type, data.buffer(dice, scalar, start, extents, tame=tame))

    return buffer()


def _dice(draw: st.DrawFn) -> Dice:
    return Dice(lambda count: draw(st.integers(0, count - 1)) if count > 1 else 0)


def _pipeline(f: hl.Func | hl.Pipeline) -> hl.Pipeline:
    if not isinstance(f, hl.Func | hl.Pipeline):
        raise TypeError(f"Expected a Func or a Pipeline of refhalide or of Halide, and got {type(f)}.")
    return hl.Pipeline(f) if isinstance(f, hl.Func) else f


def _without_data(program: Program, low: int = 0, extent: int = 1) -> Request:
    """A request that can be reasoned about whether or not the inputs are bound."""

    def blank(type_: ScalarType, rank: int, first: int, count: int) -> Array:
        return Array(np.broadcast_to(np.zeros((), type_.dtype), (count,) * rank), (first,) * rank)

    images = {
        symbol: image.data if image.data and symbol.role == "embedded" else blank(symbol.type, symbol.dimensions, 0, 16)
        for symbol, image in program.images.items()
    }
    outputs = {
        func: tuple(blank(each.symbol.type, each.symbol.dimensions, low, extent) for each in elements)
        for func, elements in program.buffers.items()
    }
    params = {symbol: 1 if param.value is None else param.value for symbol, param in program.params.items()}
    return Request(program, images, params, outputs, False, None)


def _can_be_enlarged(program: Program) -> bool:
    nest = lower(program)
    for extent in _PROBED_EXTENTS if len(program.functions[program.outputs[0]].args) <= 4 else (1, 2, 3):
        request = _without_data(program, 0, extent)
        with deep_recursion(), np.errstate(all="ignore"):
            outputs = buffers.enlarged(nest, request)
            bind = Binding(buffers.all_buffers(request, outputs), request.params)
            if not all(covers(outputs[func][0], buffers.region_of(nest.accessed[func], bind)) for func in outputs):
                return False
    return True


def _stays_inside(program: Program) -> bool:
    """Whether the inputs suffice for any output, be it tiny or far larger than they are."""
    rank = max(len(program.functions[func].args) for func in program.outputs)
    far = min(_FAR, int(2 ** (55 / max(1, rank)) / 2))
    try:
        for request in (_without_data(program, -far, 2 * far + 1), _without_data(program)):
            read = query_bounds(request)
            if not all(covers(array, read[image]) for image, array in request.inputs.items()):
                return False
    except HalideError:
        return False
    return True


def __dir__() -> list[str]:
    return __all__
