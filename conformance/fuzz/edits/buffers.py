"""Edits that leave fewer dimensions, smaller outputs and plainer data."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from conformance.fuzz.edits.edit import Edit
from conformance.recipes.arrays import ramp
from conformance.recipes.building import request_of, with_inputs_that_fit
from conformance.recipes.editing import rewritten, with_definitions
from conformance.recipes.recipe import Recipe, Step
from refhalide.ir.expr import Call, Const, Load, Node, Var
from refhalide.ir.program import Array
from refhalide.ir.schedule import LoopName
from refhalide.ir.types import I32


def fewer_dimensions(recipe: Recipe) -> Iterator[Edit]:
    """Only where every Func and input has the same number of them."""
    ranks = {len(each[0].args) for each in recipe.funcs.values()} | {each.dimensions for each in recipe.inputs}
    if len(ranks) == 1 and (rank := ranks.pop()) > 1:
        for dimension in reversed(range(rank)):
            yield partial(_without_dimension, recipe, dimension)


def _without_dimension(recipe: Recipe, gone: int) -> Recipe:
    def cut(items: tuple[Any, ...]) -> tuple[Any, ...]:
        return items[:gone] + items[gone + 1 :]

    def sliced(array: Array) -> Array:
        return _dense(Array(array.data.take(0, gone), cut(array.mins)))

    images = {each: replace(each, dimensions=each.dimensions - 1) for each in recipe.inputs}
    names = {arg.name for each in recipe.funcs.values() if isinstance(arg := each[0].args[gone], Var)}

    def rule(node: Node) -> Node:
        if isinstance(node, Load):
            return replace(node, args=cut(node.args), image=images[node.image])
        if isinstance(node, Var) and node.name in names:
            return Const(I32, 0)
        return replace(node, args=cut(node.args)) if isinstance(node, Call) else node

    def kept(step: Step) -> Step:
        args = [arg for arg in step.args if not (isinstance(arg, LoopName) and arg.name in names)]
        return replace(step, args=tuple(args)) if step.name == "reorder" else step

    flat = replace(
        recipe,
        steps=tuple(map(kept, recipe.steps)),
        inputs={images[each]: (image, sliced(array)) for each, (image, array) in recipe.inputs.items()},
        outputs={func: tuple(map(sliced, arrays)) for func, arrays in recipe.outputs.items()},
        buffers={},
    )
    return with_definitions(flat, lambda _, each: rewritten(replace(each, args=cut(each.args)), rule))


def _dense(array: Array) -> Array:
    return Array(np.array(array.data.T, order="C").T, array.mins)


def smaller_outputs(recipe: Recipe) -> Iterator[Edit]:
    """Outputs that are not supplied, and smaller extents."""

    def resized(shape: tuple[int, ...], mins: tuple[int, ...], supplied: bool) -> Recipe:
        outputs = {
            func: tuple(Array(np.zeros(shape, each.data.dtype, order="F"), mins) for each in arrays)
            for func, arrays in recipe.outputs.items()
        }
        return replace(recipe, outputs=outputs, supplied=supplied)

    def with_inputs_too(axis: int, smaller: int) -> Recipe:
        inputs = dict(recipe.inputs)
        for symbol, (image, array) in recipe.inputs.items():
            if axis < array.data.ndim and (kept := array.data.shape[axis] - shape[axis] + smaller) > 0:
                inputs[symbol] = image, _dense(Array(array.data.take(range(kept), axis), array.mins))
        return replace(resized((*shape[:axis], smaller, *shape[axis + 1 :]), mins, recipe.supplied), inputs=inputs)

    shape, mins = recipe.region.data.shape, recipe.region.mins
    if recipe.supplied:
        yield partial(resized, shape, (0,) * len(shape), False)
    for axis, extent in reversed(list(enumerate(shape))):
        for smaller in sorted({1, 2, extent // 4, extent // 2, extent * 3 // 4, extent - 1} - {0}):
            if smaller < extent:
                if recipe.inputs:
                    yield partial(with_inputs_too, axis, smaller)
                yield partial(resized, (*shape[:axis], smaller, *shape[axis + 1 :]), mins, recipe.supplied)


def plainer_data(recipe: Recipe) -> Iterator[Edit]:
    """Inputs that are cropped, dense, at the origin, or a ramp."""
    if recipe.inputs:
        yield lambda: with_inputs_that_fit(recipe, request_of(recipe), crop=True)
    for symbol, (image, array) in recipe.inputs.items():
        shape = array.data.shape
        changes = [Array(ramp(shape[::-1], array.data.dtype).T, array.mins), _dense(array)]
        if any(array.mins):
            changes.append(Array(array.data, (0,) * len(shape)))
        for axis, extent in enumerate(shape):
            if extent > 1:
                changes.append(_dense(Array(array.data.take(range(extent // 2), axis), array.mins)))
        for changed in changes:
            yield partial(replace, recipe, inputs={**recipe.inputs, symbol: (image, changed)})
