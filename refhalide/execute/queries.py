"""Bounds queries: what a replay would read, without running it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from refhalide.execute import buffers
from refhalide.execute.evaluation import Binding
from refhalide.execute.statistics import Region
from refhalide.ir.expr import ImageSymbol
from refhalide.ir.program import Array, Request
from refhalide.lower import statements as st
from refhalide.lower.lowering import lower
from refhalide.lower.printer import show_term
from refhalide.support.errors import HalideError
from refhalide.support.limits import deep_recursion
from refhalide.symbolic.terms import FALSE

_QUERY_ROUNDS = 16


def check_request_fits(request: Request) -> None:
    """Raises what a replay would before it runs a loop: for a buffer, a Param or a `bound` that does not fit."""
    nest = lower(request.program)
    with deep_recursion(), np.errstate(all="ignore"):
        outputs = request.outputs if request.supplied else buffers.enlarged(nest, request)
        bind = Binding(buffers.all_buffers(request, outputs), request.params)
        buffers.check_buffers(nest, request, outputs, bind)
        for statement in _always_run(nest.body, bind):
            if isinstance(statement, st.Check) and bind(statement.condition) is FALSE:
                shown = iter([show_term(bind(term)) for term in statement.shown])
                raise HalideError("".join(piece or next(shown) for piece in statement.text), statement.source)


def _always_run(body: st.Block, bind: Binding) -> Iterator[st.Statement]:
    for statement in body:
        yield statement
        if isinstance(statement, st.Realize | st.Produce | st.Consume):
            yield from _always_run(statement.body, bind)
        elif isinstance(statement, st.If) and (condition := bind(statement.condition)).op == "const":
            yield from _always_run(statement.then if condition.data else statement.otherwise, bind)


def query_bounds(request: Request, enlarge: bool = False, refines: bool = True) -> dict[ImageSymbol, Region]:
    """What a replay would read of each image. Those that the request does not bind count as having no points.

    With `enlarge`, the outputs first grow as they would in `replay`. `refines` is as for `lower`.
    """
    nest = lower(request.program, refines)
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
