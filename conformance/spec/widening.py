"""Seeded inputs grown to what the oracle reads, or to what a backend asks for. Their values repeat outwards."""

import contextlib
import io
import math
import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from conformance.images.reading import MAX_PIXELS
from conformance.spec.shapes import Shape, Shapes, measured_dimensions
from conformance.support.layouts import copy_of
from oracle.coverage.watching import Watch
from oracle.queries import fill
from refhalide.ir.definition import nodes_in
from refhalide.ir.expr import BufferField, ImageSymbol
from refhalide.ir.program import Request
from refhalide.support.errors import HalideError

# What Halide's runtime says of an input that is too small, and what our harness and our interpreter say.
_TOO_SMALL = re.compile(
    r"Input buffer (\S+) is (?:accessed|needed) (?:at |over \[)(-?\d+)(?:, (-?\d+)\])?[^\n]*? in dimension (\d+)"
)
# An index that is read from one input can lead further into the next.
_ROUNDS = 4
# By dimension, the least and the greatest coordinate to be covered.
Reach = Mapping[int, tuple[int, int]]


def widened_for_the_oracle(request: Request) -> Request:
    """It is the same request if no seeded input can grow."""
    for _ in range(_ROUNDS):
        watch = Watch(reads={})
        outputs = {func: tuple(map(copy_of, arrays)) for func, arrays in request.outputs.items()}
        with contextlib.suppress(HalideError), contextlib.redirect_stdout(io.StringIO()):
            fill(replace(request, outputs=outputs), watch=watch)
        before = request
        for symbol, spans in (watch.reads or {}).items():
            request = _widened(request, symbol, dict(enumerate(spans)))
        if request is before:
            break
    return request


def widened_for_a_backend(request: Request, refusal: str) -> Request:
    """It is the same request unless the refusal is of a seeded input that can grow."""
    found = _TOO_SMALL.search(refusal)
    symbol = next((each for each in request.seeded if found and each.name == found[1]), None)
    if not found or not symbol:
        return request
    return _widened(request, symbol, {int(found[4]): (int(found[2]), int(found[3] or found[2]))})


def _widened(request: Request, symbol: ImageSymbol, reach: Reach) -> Request:
    """A dimension whose bounds the algorithm uses stays as it is, since the answer would change."""
    program, array = request.program, request.inputs[symbol]
    if symbol not in request.seeded or _uses_strides(request, symbol):
        return request
    old, shape, measured = Shape.of(array), Shape.of(array), measured_dimensions(program)
    for dimension, (low, high) in reach.items():
        if (symbol, dimension) not in measured and dimension < symbol.dimensions:
            end = max(high + 1, old.mins[dimension] + old.extents[dimension])
            shape.mins[dimension] = min(low, old.mins[dimension])
            shape.extents[dimension] = end - shape.mins[dimension]
    grown = [d for d in range(symbol.dimensions) if shape.extents[d] != old.extents[d]]
    if not grown or math.prod(shape.extents) > MAX_PIXELS:
        return request
    given = {each.name: value for each, value in [*request.params.items(), *request.inputs.items()]}
    shapes = Shapes(program, given)
    shapes[symbol] = shape
    innermost = min(old.strides[d] for d in grown)
    shapes.lay_out(program.images[symbol], [stride if stride <= innermost else None for stride in old.strides])
    wider = shape.zeros(symbol)
    sides = zip(shape.mins, shape.extents, old.mins, old.extents, strict=True)
    wider.data[...] = array.data[
        np.ix_(*[np.arange(low - first, low - first + count) % size for low, count, first, size in sides])
    ]
    return replace(request, inputs={**request.inputs, symbol: wider})


def _uses_strides(request: Request, symbol: ImageSymbol) -> bool:
    nodes = nodes_in(request.program.algorithm)
    return any(isinstance(node, BufferField) and (node.image, node.field) == (symbol, "stride") for node in nodes)
