"""A pipeline's algorithm with no schedule, so that the user's own Funcs are never changed."""

import copy
from dataclasses import replace
from typing import Any

from refhalide.ir.expr import BufferField, Call, Domain, ImageSymbol, Load, Node, ReductionVar, rewrite
from refhalide.ir.schedule import Banking
from refhalide.lang.functions.func import Func
from refhalide.lang.functions.image_param import ImageParam
from refhalide.lang.functions.pipeline import Pipeline
from refhalide.lang.handles import handle_of, linked


def unscheduled_copy(original: Pipeline) -> Pipeline:
    """It shares the original's Params, and whatever its ImageParams are bound to."""
    program = original._freeze()
    funcs = {func: Func(func.label) for func in program.algorithm}
    images: dict[ImageSymbol, Any] = {each: _unscheduled_input(each) for each in program.images if each.role == "input"}
    domains: dict[Domain, Domain] = {}

    def copied_domain(domain: Domain) -> Domain:
        if domain not in domains:
            ranges = []
            for each in domain.ranges:
                low, extent = rewrite([each.min, each.extent], redirected)
                ranges.append(replace(each, min=low, extent=extent))
            domains[domain] = replace(domain, ranges=tuple(ranges))
        return domains[domain]

    def redirected(node: Node) -> Node:
        if isinstance(node, Call):
            return replace(node, func=funcs[node.func]._record.symbol)
        if isinstance(node, Load | BufferField) and node.image in images:
            return replace(node, image=images[node.image]._symbol)
        if isinstance(node, ReductionVar):
            return replace(node, domain=copied_domain(node.domain))
        return node

    for func, made in funcs.items():
        for definition in program.functions[func].definitions:
            copied = definition.with_roots(rewrite(definition.roots, redirected))
            made._record.add(replace(copied, domain=definition.domain and copied_domain(definition.domain)))
    written = {symbol: program.images[symbol] for symbol in images}
    for func, buffers in program.buffers.items():
        for image, handle in zip(buffers, funcs[func]._record.output_buffers(), strict=True):
            written[image.symbol] = image
            images[image.symbol] = handle
    for symbol, handle in images.items():
        handle._alignment = written[symbol].alignment
        handle._constraints = {}
        for each in written[symbol].constraints:
            field, value = rewrite([each.field, each.value], redirected)
            assert isinstance(field, BufferField)
            handle._constraints[field.field, field.dimension] = replace(each, field=field, value=value)
    pipeline = Pipeline([funcs[func] for func in program.outputs])
    pipeline._requirements = list(rewrite(program.requirements, redirected))
    return pipeline


def _unscheduled_input(symbol: ImageSymbol) -> ImageParam:
    image: ImageParam = copy.copy(handle_of(symbol))
    image._declared = linked(copy.copy(symbol), image)
    image._wrappers = []
    image._traced = False
    image._banking = Banking()
    return image
