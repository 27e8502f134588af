"""Edits that leave fewer Funcs, inputs and operations."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from conformance.fuzz.edits.edit import Edit
from conformance.recipes.editing import rewritten, with_definitions, with_steps
from conformance.recipes.recipe import Recipe
from refhalide.ir.definition import Definition
from refhalide.ir.expr import Call, Const, FuncSymbol, Load, Node, Op, ParamValue, Var, postorder, rewrite
from refhalide.ir.program import Array
from refhalide.ir.types import I32, ScalarType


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
