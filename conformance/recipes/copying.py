"""A pipeline's algorithm with no schedule, so that the user's own Funcs are never changed."""

import copy
from dataclasses import replace
from typing import Any

import refhalide as hl
from conformance.recipes.recipe import reachable
from refhalide.ir.expr import BufferField, Call, FuncSymbol, ImageSymbol, Load, Node, rewrite
from refhalide.ir.program import Program
from refhalide.ir.schedule import Banking
from refhalide.lang.freezing import output_buffers


def unscheduled_copy(program: Program) -> hl.Pipeline:
    """It shares the original's Params, and whatever its ImageParams are bound to."""
    algorithm = reachable({func: each.definitions for func, each in program.functions.items()}, program.outputs)
    funcs = {func: hl.Func(func.label) for func in program.functions if func in algorithm}
    images: dict[ImageSymbol, Any] = {each: _twin(each) for each in program.images if each.role == "input"}

    def redirected(node: Node) -> Node:
        if isinstance(node, Call):
            return replace(node, func=_symbol(funcs[node.func]))
        if isinstance(node, Load | BufferField) and node.image in images:
            return replace(node, image=images[node.image]._symbol)
        return node

    domains: dict[Any, Any] = {None: None}

    def moved(node: Node) -> Node:
        return replace(node, domain=domains[node.domain]) if hasattr(node, "domain") else redirected(node)  # type: ignore[type-var]

    for func, made in funcs.items():
        for definition in program.functions[func].definitions:
            if definition.domain and definition.domain not in domains:
                ends = [rewrite([each.min, each.extent], redirected) for each in definition.ranges]
                ranges = [replace(r, min=a, extent=b) for r, (a, b) in zip(definition.ranges, ends, strict=True)]
                domains[definition.domain] = replace(definition.domain, ranges=tuple(ranges))
            copied = definition.with_roots(rewrite(definition.roots, moved))
            made._record.add(replace(copied, domain=domains[definition.domain]))
    for func, buffers in program.buffers.items():
        images |= {old.symbol: new for old, new in zip(buffers, output_buffers(funcs[func]._record), strict=True)}
    for old, handle in images.items():
        handle._alignment, handle._constraints = old.owner._alignment, {}
        for key, each in old.owner._constraints.items():
            field, value = rewrite([each.field, each.value], redirected)
            handle._constraints[key] = replace(each, field=field, value=value)
    pipeline = hl.Pipeline([funcs[func] for func in program.outputs])
    pipeline._requirements = list(rewrite(program.requirements, redirected))
    return pipeline


def _symbol(func: hl.Func) -> FuncSymbol:
    return func._record.symbol


def _twin(symbol: ImageSymbol) -> hl.ImageParam:
    twin: hl.ImageParam = copy.copy(symbol.owner)
    twin._declared, twin._wrappers, twin._traced = replace(symbol, owner=twin), [], False
    twin._banking = Banking()
    return twin
