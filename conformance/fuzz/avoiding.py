"""Random programs that steer clear of Halide's commonest fault, which would hide the others."""

from dataclasses import replace

from conformance.recipes.building import request_of
from conformance.recipes.recording import recipe_of
from refhalide.ir.expr import Const, Node, Op, rewrite
from refhalide.ir.program import Request
from refhalide.ir.types import I32


def without_the_dropped_cast(request: Request) -> Request:
    """Halide drops a float's cast to int32 if another cast follows at once, so a limit is put between them."""

    def limited(node: Node) -> Node:
        is_from_float = isinstance(node, Op) and node.name == "cast" and node.args[0].type.is_float
        return Op(I32, (node, Const(I32, I32.max - 1)), "min") if is_from_float and node.type is I32 else node

    recipe = recipe_of(request)
    funcs = {
        func: tuple(each.with_roots(rewrite(each.roots, limited)) for each in stages)
        for func, stages in recipe.funcs.items()
    }
    return request_of(replace(recipe, funcs=funcs))
