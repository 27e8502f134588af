"""Changes to a recipe. The result may be illegal, which building it will show."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from conformance.recipes.recipe import Recipe, Step
from refhalide.execute.statistics import Region
from refhalide.ir.definition import Definition
from refhalide.ir.expr import Call, Const, FuncSymbol, Node, Op, ReductionVar, Var, postorder, rewrite
from refhalide.ir.program import Array
from refhalide.ir.schedule import StageName
from refhalide.ir.types import I32

PLACING = frozenset(
    {"compute_at", "compute_root", "compute_inline", "store_at", "store_root", "hoist_storage", "hoist_storage_root"}
    | {"fold_storage", "bound_storage", "bound_extent", "ring_buffer", "async_", "compute_with"}
)


def with_steps(recipe: Recipe, steps: Sequence[Step]) -> Recipe:
    return replace(recipe, steps=tuple(steps)).pruned()


def at_root(recipe: Recipe, func: FuncSymbol) -> Recipe:
    """`func` keeps its loops, and is computed and stored at root."""
    placing = [step for step in recipe.steps if step.stage.target is func and step.name in PLACING]
    if [step.name for step in placing] == ["compute_root"]:
        return recipe
    return with_steps(recipe, [*(s for s in recipe.steps if s not in placing), Step(StageName(func), "compute_root")])


def ending_at(recipe: Recipe, func: FuncSymbol, stage: int, region: Region) -> Recipe:
    """A pipeline whose output is a copy of `region` of `func`, as that stage leaves it."""
    mins, extents = region
    point = tuple(Var(f"at_{d}") for d in range(len(mins)))
    shifted = tuple(Op(I32, (var, Const(I32, low)), "add") for var, low in zip(point, mins, strict=True))
    types = [value.type for value in recipe.funcs[func][0].values]
    copy = Definition(point, tuple(Call(type_, shifted, func, i, None) for i, type_ in enumerate(types)), None)
    output = FuncSymbol(func.label, None)
    cut_short = replace(
        recipe,
        funcs={**recipe.funcs, func: recipe.funcs[func][: stage + 1], output: (copy,)},
        steps=tuple(step for step in recipe.steps if step.stage.target is not func or step.stage.index <= stage),
        outputs={output: tuple(Array(np.zeros(extents, t.dtype, order="F"), (0,) * len(mins)) for t in types)},
        requirements=(),
        supplied=False,
    )
    return at_root(cut_short, func).pruned()


def with_definitions(recipe: Recipe, change: Callable[[FuncSymbol, Definition], Definition]) -> Recipe:
    funcs = {func: tuple(change(func, each) for each in stages) for func, stages in recipe.funcs.items()}
    return replace(recipe, funcs=funcs).pruned()


def rewritten(definition: Definition, rule: Callable[[Node], Node]) -> Definition:
    """An update that no longer mentions its RDom loses it."""
    changed = definition.with_roots(rewrite(definition.roots, rule))
    if any(isinstance(node, ReductionVar) for node in postorder([*changed.args, *changed.values])):
        return changed
    return replace(changed, domain=None, predicate=None)
