"""Bounds queries: what a replay would read, without running it."""

from dataclasses import replace

import numpy as np

from refhalide.execute import buffers
from refhalide.execute.evaluation import Binding
from refhalide.execute.statistics import Region
from refhalide.ir.expr import ImageSymbol
from refhalide.ir.program import Array, Request
from refhalide.lower.lowering import lower
from refhalide.support.errors import HalideError
from refhalide.support.limits import deep_recursion

_QUERY_ROUNDS = 16


def query_bounds(request: Request, enlarge: bool = False) -> dict[ImageSymbol, Region]:
    """What a replay would read of each image. Those that the request does not bind count as having no points.

    With `enlarge`, the outputs first grow as they would in `replay`.
    """
    nest = lower(request.program)
    images = request.program.images
    absent = {
        image: Array(np.zeros((0,) * image.dimensions, image.type.dtype), (0,) * image.dimensions) for image in images
    }
    known = absent | buffers.all_buffers(request, request.outputs)
    regions: dict[ImageSymbol, Region] = {}
    with deep_recursion(), np.errstate(all="ignore"):
        if enlarge:
            known |= buffers.all_buffers(request, buffers.enlarged(nest, replace(request, inputs=known)))
        # What is read may depend on the input's own shape, as under a boundary condition.
        for _ in range(_QUERY_ROUNDS):
            bind = Binding(known, request.params)
            before = regions
            regions = {image: (array.mins, array.data.shape) for image, array in absent.items()}
            regions |= {
                image: buffers.region_of(nest.accessed[image], bind) for image in images if image in nest.accessed
            }
            for image in images.keys() - request.inputs.keys():
                mins, extents = known[image].mins, known[image].data.shape
                if image in nest.accessed:
                    mins, extents = regions[image]
                zeros = np.broadcast_to(np.zeros((), image.type.dtype), np.maximum(extents, 0).astype(int))
                known[image] = Array(zeros, mins)
                regions[image] = buffers.constrained(nest, image, (mins, extents), Binding(known, request.params))
            if regions == before:
                return regions
    raise HalideError("The regions that the inputs must cover do not settle: each depends on its own size.")
