"""Random programs that steer clear of Halide's commonest fault, which would hide the others."""

from dataclasses import replace

from conformance.recipes.building import request_of
from conformance.recipes.recording import recipe_of
from refhalide.ir.expr import Const, Node, Op, rewrite
from refhalide.ir.program import Request


def without_the_dropped_cast(request: Request) -> Request:
    """Halide drops a float's cast to an integer if another cast follows at once, so a limit is put between them."""

    def limited(node: Node) -> Node:
        is_from_float = isinstance(node, Op) and node.name == "cast" and node.args[0].type.is_float
        if is_from_float and (node.type.is_int or node.type.is_uint) and not node.type.is_bool:
            return Op(node.type, (node, Const(node.type, node.type.max - 1)), "min")
        return node

    recipe = recipe_of(request)
    funcs = {
        func: tuple(each.with_roots(rewrite(each.roots, limited)) for each in stages)
        for func, stages in recipe.funcs.items()
    }
    return request_of(replace(recipe, funcs=funcs))
