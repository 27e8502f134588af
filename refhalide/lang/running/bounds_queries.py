"""Gives the buffers from `Buffer.make_bounds_query` the regions that a pipeline asks of them."""

from collections.abc import Mapping

import numpy as np

from refhalide.execute.buffers import all_buffers, constrained, region_of
from refhalide.execute.evaluation import Binding
from refhalide.execute.statistics import Region
from refhalide.ir.expr import ImageSymbol
from refhalide.ir.program import Array, Request
from refhalide.lang.inputs.buffer import Buffer
from refhalide.lower.lowering import lower
from refhalide.support.limits import deep_recursion


def answer_queries(request: Request, queries: Mapping[ImageSymbol, Buffer]) -> bool:
    """One pass, as in Halide: what is accessed given the present shapes, then the constraints. True if any changed."""
    nest = lower(request.program)
    known = all_buffers(request, request.outputs)
    funcs = {image.symbol: func for func, images in request.program.buffers.items() for image in images}
    before = {image: _region(buffer._array()) for image, buffer in queries.items()}
    with deep_recursion(), np.errstate(all="ignore"):
        bind = Binding(known, request.params)
        boxes = {image: nest.accessed.get(funcs.get(image, image)) for image in queries}
        needed = {image: before[image] if box is None else region_of(box, bind) for image, box in boxes.items()}
        bind = Binding(known | {image: _shaped(image, region) for image, region in needed.items()}, request.params)
        for image, buffer in queries.items():
            mins, extents = constrained(nest, image, needed[image], bind)
            strides = {
                dimension: bind.number(value)
                for owner, field, dimension, value, _ in nest.promises
                if owner is image and field == "stride"
            }
            order = [*sorted(strides, key=strides.__getitem__), *sorted(set(range(len(mins))) - strides.keys())]
            buffer._reshape_query(mins, [max(0, extent) for extent in extents], order)
    return any(_region(buffer._array()) != before[image] for image, buffer in queries.items())


def _region(array: Array) -> Region:
    return array.mins, array.data.shape


def _shaped(image: ImageSymbol, region: Region) -> Array:
    mins, extents = region
    return Array(np.zeros([max(0, extent) for extent in extents], image.type.dtype, order="F"), mins)
