"""The ways to make a recipe simpler. Each pass yields its edits as functions, the boldest first."""

import enum
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from conformance.recipes.arrays import ramp
from conformance.recipes.building import request_of, with_inputs_that_fit
from conformance.recipes.editing import at_root, rewritten, with_definitions, with_steps
from conformance.recipes.recipe import Recipe, Step
from refhalide.ir.definition import Definition
from refhalide.ir.expr import Call, Const, FuncSymbol, Load, Node, Op, ParamValue, Var, postorder, rewrite
from refhalide.ir.program import Array
from refhalide.ir.schedule import LoopName, StageName, TailStrategy
from refhalide.ir.types import I32, ScalarType

Edit = Callable[[], Recipe]
Pass = Callable[[Recipe], Iterator[Edit]]
# Nearly every schedule has these, so they tell no failure from another.
COMMON = frozenset({"split", "tile", "reorder", "rename", "compute_root", "compute_at"})
_SPLITS = ("split", "tile", "vectorize", "unroll", "parallel", "gpu_tile")


def fewer_schedules(recipe: Recipe) -> Iterator[Edit]:
    """The whole schedule, or all of one Func's."""
    steps = recipe.steps
    if steps:
        yield partial(with_steps, recipe, ())
    for target in dict.fromkeys(step.stage.target for step in steps):
        others = [step for step in steps if step.stage.target is not target]
        yield partial(with_steps, recipe, others)
        if isinstance(target, FuncSymbol) and target not in recipe.outputs:
            yield partial(with_steps, recipe, [*others, Step(StageName(target), "compute_root")])


def fewer_features(recipe: Recipe) -> Iterator[Edit]:
    """Every use of one directive or one tail, at once."""

    def without_directive(name: str) -> Recipe:
        left = recipe
        while gone := [step for step in left.steps if step.name == name]:
            left = _without(left, gone[-1])
        return left

    def without_tail(tail: TailStrategy) -> Recipe:
        steps = [replace(step, args=tuple(arg for arg in step.args if arg is not tail)) for step in recipe.steps]
        return with_steps(recipe, steps)

    for name in sorted({step.name for step in recipe.steps} - COMMON):
        yield partial(without_directive, name)
    for tail in TailStrategy:
        if any(arg is tail for step in recipe.steps for arg in step.args):
            yield partial(without_tail, tail)


def fewer_steps(recipe: Recipe) -> Iterator[Edit]:
    """One directive at a time, the last first."""
    for step in reversed(recipe.steps):
        yield partial(_without, recipe, step)
        if step.name in ("in_", "clone_in") and isinstance(step.stage.target, FuncSymbol):
            yield partial(_unwrapped, recipe, step)


def _unwrapped(recipe: Recipe, gone: Step) -> Recipe:
    """The original takes over the schedule of its wrapper or clone."""

    def moved(part: Any) -> Any:
        is_made = isinstance(part, StageName) and part.target is gone.makes
        return replace(part, target=gone.stage.target) if is_made else part

    kept = [step for step in recipe.steps if step.stage.target is not gone.stage.target]
    return with_steps(
        recipe, [replace(step, stage=moved(step.stage), args=tuple(map(moved, step.args))) for step in kept]
    )


def _without(recipe: Recipe, gone: Step) -> Recipe:
    """Where the step made loops, those that name its outer loop go back to the old one."""
    steps = [step for step in recipe.steps if step is not gone]
    if gone.name == "specialize":
        steps = [step for step in steps if step.stage.target is not gone.stage.target or not step.stage.branch]
    loops = [arg for arg in gone.args if isinstance(arg, LoopName)]
    if gone.name not in ("split", "rename", "fuse") or len(loops) < 2:
        return with_steps(recipe, steps)
    old = loops[0]
    made = loops[2:] if gone.name == "fuse" else loops[1:]

    def repaired(step: Step) -> Iterator[Step]:
        is_own = step.stage == gone.stage and recipe.steps.index(step) > recipe.steps.index(gone)
        if not is_own and not (step.args and step.args[0] == StageName(gone.stage.target)):
            yield step
        elif not is_own or step.name == "reorder" or step.args[:1] != (made[-1],) or len(made) == 1:
            args = [old if isinstance(arg, LoopName) and arg in made else arg for arg in step.args]
            yield replace(step, args=tuple(dict.fromkeys(args) if step.name == "reorder" else args))

    return with_steps(recipe, [each for step in steps for each in repaired(step)])


def plainer_steps(recipe: Recipe) -> Iterator[Edit]:
    """Default options, smaller factors, and Funcs at root."""
    for position, step in enumerate(recipe.steps):
        for args in _plainer_arguments(recipe, step):
            changed = [*recipe.steps[:position], replace(step, args=args), *recipe.steps[position + 1 :]]
            yield partial(with_steps, recipe, changed)
        if step.name == "compute_at" and isinstance(step.stage.target, FuncSymbol):
            yield partial(at_root, recipe, step.stage.target)


def _plainer_arguments(recipe: Recipe, step: Step) -> Iterator[tuple[Any, ...]]:
    if step.args and isinstance(step.args[-1], enum.Enum) and step.name != "store_in":
        yield step.args[:-1]
        if isinstance(step.args[-1], TailStrategy) and step.args[-1] is not TailStrategy.GuardWithIf:
            yield (*step.args[:-1], TailStrategy.GuardWithIf)
    for position, arg in enumerate(step.args):
        smaller = [2, arg // 2] if type(arg) is int and step.name in _SPLITS and arg > 2 else []
        for value in dict.fromkeys([recipe.params[arg.param][1]] if isinstance(arg, ParamValue) else smaller):
            yield (*step.args[:position], value, *step.args[position + 1 :])


def fewer_stages(recipe: Recipe) -> Iterator[Edit]:
    """Fewer outputs, Funcs, updates and Tuple elements."""
    if recipe.requirements or len(recipe.outputs) > 1:
        for func, arrays in recipe.outputs.items():
            yield replace(recipe, outputs={func: arrays}, requirements=()).pruned
    for func, stages in recipe.funcs.items():
        if func not in recipe.outputs and len(stages[0].args) == len(recipe.region.mins):
            yield partial(_as_output, recipe, func)
    for func, stages in reversed(list(recipe.funcs.items())):
        for index in range(1, len(stages)):
            yield partial(_without_update, recipe, func, index)
        if func not in recipe.outputs:
            yield from _bypasses(recipe, func)
            yield from _single_elements(recipe, func)


def fewer_output_elements(recipe: Recipe) -> Iterator[Edit]:
    """One element of an output that is a Tuple."""
    for func in recipe.outputs:
        yield from _single_elements(recipe, func)


def _single_elements(recipe: Recipe, func: FuncSymbol) -> Iterator[Edit]:
    count = len(recipe.funcs[func][0].values)
    if count > 1:
        yield from (partial(_only_element, recipe, func, index) for index in range(count))


def _as_output(recipe: Recipe, func: FuncSymbol) -> Recipe:
    like = recipe.region
    values = recipe.funcs[func][0].values
    arrays = tuple(Array(np.zeros(like.data.shape, each.type.dtype, order="F"), like.mins) for each in values)
    steps = [step for step in recipe.steps if step.stage.target is not func or not step.name.endswith("_root")]
    return with_steps(replace(recipe, outputs={func: arrays}, requirements=()), steps)


def _without_update(recipe: Recipe, func: FuncSymbol, index: int) -> Recipe:
    stages = recipe.funcs[func]
    steps = [
        replace(step, stage=replace(step.stage, index=step.stage.index - 1))
        if step.stage.target is func and step.stage.index > index
        else step
        for step in recipe.steps
        if step.stage.target is not func or step.stage.index != index
    ]
    return with_steps(replace(recipe, funcs={**recipe.funcs, func: stages[:index] + stages[index + 1 :]}), steps)


def _bypasses(recipe: Recipe, func: FuncSymbol) -> Iterator[Edit]:
    """Its consumers compute from the coordinates, read one of its producers, or take in its definition."""
    first = recipe.funcs[func][0]

    def calls_become(make: Callable[[Call], Node]) -> Recipe:
        def rule(node: Node) -> Node:
            return _cast(node.type, make(node)) if isinstance(node, Call) and node.func is func else node

        return with_definitions(recipe, lambda owner, each: each if owner is func else rewritten(each, rule))

    def inlined(call: Call) -> Node:
        point = {arg.name: value for arg, value in zip(first.args, call.args, strict=True) if isinstance(arg, Var)}
        return rewrite([first.values[call.index]], lambda n: point.get(n.name, n) if isinstance(n, Var) else n)[0]

    reads = [node for each in recipe.funcs[func] for node in each.nodes if isinstance(node, Call | Load)]
    for read in {getattr(node, "func", None) or node.image: node for node in reads}.values():  # type: ignore[union-attr]
        if len(read.args) == len(first.args) and getattr(read, "func", None) is not func:
            yield partial(calls_become, lambda call, read=read: replace(read, args=call.args))  # type: ignore[misc]
    yield partial(calls_become, lambda call: _of_coordinates(call.args))
    yield partial(calls_become, inlined)


def _only_element(recipe: Recipe, func: FuncSymbol, index: int) -> Recipe:
    type_ = recipe.funcs[func][0].values[index].type

    def rule(node: Node) -> Node:
        is_read = isinstance(node, Call) and node.func is func
        return _cast(node.type, replace(node, index=0, type=type_)) if is_read else node  # type: ignore[type-var]

    def change(owner: FuncSymbol, each: Definition) -> Definition:
        return rewritten(replace(each, values=each.values[index : index + 1]) if owner is func else each, rule)

    outputs = {each: arrays[index : index + 1] if each is func else arrays for each, arrays in recipe.outputs.items()}
    return with_definitions(replace(recipe, outputs=outputs, buffers={}), change)


def _cast(type_: ScalarType, node: Node) -> Node:
    return node if node.type is type_ else Op(type_, (node,), "cast")


def _of_coordinates(point: tuple[Node, ...]) -> Node:
    """A value that differs between neighbours."""
    total = point[0] if point else Const(I32, 1)
    for weight, coordinate in zip((7, 31, 61, 97), point[1:], strict=False):
        total = Op(I32, (total, Op(I32, (coordinate, Const(I32, weight)), "mul")), "add")
    return total


def fewer_inputs(recipe: Recipe) -> Iterator[Edit]:
    """An input becomes a function of its coordinates, and the Params become constants."""

    def everywhere(rule: Callable[[Node], Node]) -> Recipe:
        return with_definitions(recipe, lambda _, each: rewritten(each, rule))

    def computed(image: Any, node: Node) -> Node:
        return _cast(node.type, _of_coordinates(node.args)) if isinstance(node, Load) and node.image is image else node

    def fixed(node: Node) -> Node:
        if isinstance(node, ParamValue):
            return Const(node.type, recipe.params[node.param][1])
        return node

    for image in recipe.inputs:
        yield partial(everywhere, partial(computed, image))
    if recipe.params:
        yield partial(everywhere, fixed)


def simpler_expressions(recipe: Recipe) -> Iterator[Edit]:
    """A predicate goes, or an operation gives way to one of its operands."""
    for stages in reversed(list(recipe.funcs.values())):
        for definition in stages:
            if definition.predicate:
                yield partial(_replaced, recipe, definition, replace(definition, predicate=None))
            for node in reversed(postorder(definition.roots)):
                for simpler in _stand_ins(node):
                    rule = partial(_swap, node, simpler)
                    yield lambda d=definition, rule=rule: _replaced(recipe, d, rewritten(d, rule))  # type: ignore[misc]


def _swap(old: Node, new: Node, node: Node) -> Node:
    return new if node is old else node


def _replaced(recipe: Recipe, old: Definition, new: Definition) -> Recipe:
    return with_definitions(recipe, lambda _, each: new if each is old else each)


def _stand_ins(node: Node) -> Iterator[Node]:
    if not isinstance(node, Op):
        return
    operands = [arg for arg in node.args if not isinstance(arg, Const)]
    if node.name == "cast":
        operands = [inner for arg in operands if isinstance(arg, Op) for inner in arg.args if inner.args]
    for operand in sorted(dict.fromkeys(operands), key=lambda each: each.type is not node.type):
        if operand.type is node.type or not (operand.type.is_bool or node.type.is_bool):
            yield _cast(node.type, operand)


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


# These take few runs, and leave what tells one kind of failure from another.
QUICK_PASSES: tuple[Pass, ...] = (fewer_output_elements, fewer_schedules, fewer_features)
ALL_PASSES: tuple[Pass, ...] = (
    *(*QUICK_PASSES, fewer_steps, fewer_stages, fewer_inputs, fewer_dimensions),
    *(simpler_expressions, smaller_outputs, plainer_steps, plainer_data),
)
