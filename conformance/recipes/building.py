"""From a recipe back to a request, by running its script on refhalide."""

import builtins
from dataclasses import replace
from typing import Any

import numpy as np

import refhalide as hl
from conformance.recipes.recipe import Recipe
from conformance.recipes.script import calls_and_data_of, script_of
from conformance.support.layouts import copy_of
from refhalide.execute import query_bounds
from refhalide.execute.buffers import covers
from refhalide.ir.program import Array, Request
from refhalide.lang.expressions.types import public_type
from refhalide.support.errors import UnsupportedError

_MOST_GROWN_POINTS = 1 << 22


def request_of(recipe: Recipe) -> Request:
    """An edited recipe may be ill-formed, and then this raises what the front end would."""
    namespace: dict[str, Any] = {"__builtins__": {**vars(builtins), "__import__": _import}}
    return _built(recipe, script_of(recipe), namespace)


def request_sharing_data(recipe: Recipe) -> Request:
    """As `request_of`, on the recipe's own inputs, which are not written out and read back."""
    text, inputs = calls_and_data_of(recipe)
    namespace: dict[str, Any] = {"hl": hl, "np": np}
    for name, symbol in inputs.items():
        array = recipe.inputs[symbol][1]
        namespace[name] = hl.Buffer(public_type(symbol.type), [])._view(array.data, array.mins)
    return _built(recipe, text, namespace)


def _built(recipe: Recipe, script: str, namespace: dict[str, Any]) -> Request:
    exec(compile(script, "<recipe>", "exec"), namespace)
    pipeline: hl.Func | hl.Pipeline = namespace["build"]()
    if not recipe.supplied:
        return pipeline._request(list(recipe.region.data.shape))
    buffers = []
    for func, arrays in recipe.outputs.items():
        for value, array in zip(recipe.funcs[func][0].values, arrays, strict=True):
            buffers.append(hl.Buffer(public_type(value.type), [])._view(copy_of(array).data, array.mins))
    return pipeline._request(buffers)


def _import(name: str, *args: Any, **kwargs: Any) -> Any:
    return hl if name == "halide" else __import__(name, *args, **kwargs)


def with_inputs_that_fit(recipe: Recipe, request: Request, *, crop: bool = False) -> Recipe:
    """Each input that is too small repeats itself to cover what is read. With `crop`, it covers no more than that.

    `request` is the recipe's own.
    """
    read, inputs = query_bounds(request, enlarge=not request.supplied), dict(recipe.inputs)
    for symbol, (image, array) in recipe.inputs.items():
        # The rebuilt request has symbols of its own, which only their data identifies.
        twins = [each for each, other in request.inputs.items() if _is_same(array, other)]
        mins, extents = read[twins[0]] if twins else ((), ())
        if not extents or min(extents) <= 0 or (covers(array, (mins, extents)) and not crop):
            continue
        if np.prod(extents, dtype=float) > _MOST_GROWN_POINTS:
            raise UnsupportedError(f"{symbol.label} would need extents {list(extents)}.")
        sides = zip(mins, extents, array.mins, array.data.shape, strict=True)
        picks = [(np.arange(low, low + extent) - first) % size for low, extent, first, size in sides]
        inputs[symbol] = image, Array(np.array(array.data[np.ix_(*picks)].T, order="C").T, tuple(mins))
    return recipe if inputs == recipe.inputs else replace(recipe, inputs=inputs)


def _is_same(a: Array, b: Array) -> bool:
    return a.region == b.region and a.data.dtype == b.data.dtype and a.data.tobytes() == b.data.tobytes()
