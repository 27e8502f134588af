"""Repeatable data for the inputs that nobody bound."""

import math
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from conformance.images.reading import MAX_PIXELS
from refhalide import Buffer
from refhalide.execute import query_bounds
from refhalide.ir.expr import BufferField, Const, ImageSymbol
from refhalide.ir.program import Array, Image, Program
from refhalide.ir.types import SIGNIFICAND_BITS, ScalarType
from refhalide.lang.expressions.types import public_type
from refhalide.lang.running.requests import request_for
from refhalide.support.errors import UsageError

_CHANNELS = 3


def seeded_inputs(
    program: Program, unbound: Sequence[ImageSymbol], size: Sequence[int], target: Any, given: Mapping[str, Any] = {}
) -> dict[str, Array]:
    """By name, data that covers what the pipeline reads of each input. `target` and `given` are as for `request_for`.

    Along a dimension whose bounds the algorithm itself uses, as a boundary condition does, what is read depends on the
    input. There the input is as large as the output.
    """
    if not unbound:
        return {}
    guesses = {symbol: _guess(program.images[symbol], size) for symbol in unbound}

    def arrays() -> dict[str, Array]:
        return {symbol.name: _seeded(program.images[symbol], spans) for symbol, spans in guesses.items()}

    request = request_for(program, target, {**given, **arrays()})
    # A replay first enlarges its output to fit the tails, and the producers then read more.
    read = query_bounds(request, enlarge=not request.supplied)
    settled = _settled_dimensions(program)
    for symbol, spans in guesses.items():
        if symbol in read:
            for dimension, (low, extent) in enumerate(zip(*read[symbol], strict=True)):
                if (symbol, dimension) not in settled and extent > 0:
                    spans[dimension] = (low, extent)
    return arrays()


def constant_constraints(image: Image) -> dict[tuple[str, int], int]:
    """The fields, by name and dimension, that the pipeline fixes at a number."""
    return {
        (each.field.field, each.field.dimension): int(each.value.value)
        for each in image.constraints
        if isinstance(each.value, Const)
    }


def fitted_size(program: Program, size: Sequence[int]) -> tuple[int, ...]:
    """With each extent that the output's constraints fix in place of the one given."""
    fixed = constant_constraints(program.buffers[program.outputs[0]][0])
    return tuple(fixed.get(("extent", dimension), extent) for dimension, extent in enumerate(size))


def storage_order(image: Image) -> list[int]:
    """Innermost first. It is x, y, c unless the pipeline asks for another dimension to be dense."""
    fixed = constant_constraints(image)
    return sorted(range(image.symbol.dimensions), key=lambda dimension: fixed.get(("stride", dimension), math.inf))


def _guess(image: Image, size: Sequence[int]) -> list[tuple[int, int]]:
    fixed = constant_constraints(image)
    extents = [*size, *[_CHANNELS] * image.symbol.dimensions][: image.symbol.dimensions]
    return [(fixed.get(("min", d), 0), fixed.get(("extent", d), extent)) for d, extent in enumerate(extents)]


def _settled_dimensions(program: Program) -> set[tuple[ImageSymbol, int]]:
    definitions = [definition for function in program.functions.values() for definition in function.definitions]
    fields = [node for definition in definitions for node in definition.nodes if isinstance(node, BufferField)]
    fields += [each.field for image in program.images.values() for each in image.constraints]
    return {(field.image, field.dimension) for field in fields if field.field != "stride"}


def _seeded(image: Image, spans: Sequence[tuple[int, int]]) -> Array:
    symbol, extents = image.symbol, [extent for _, extent in spans]
    if math.prod(extents) > MAX_PIXELS:
        raise UsageError(
            f"Seeded data for the input {symbol.name} would need extents {extents}, past the limit of {MAX_PIXELS:,} "
            f"values. Clamp its index, ask for a smaller --size, or pass --input {symbol.name}=FILE."
        )
    buffer = Buffer(public_type(symbol.type), extents, storage_order(image), symbol.name)
    buffer.set_min([low for low, _ in spans])
    np.asarray(buffer)[...] = _values(symbol.type, extents[::-1], zlib.crc32(symbol.name.encode()))
    return buffer._array()


def _values(type_: ScalarType, shape: Sequence[int], seed: int) -> NDArray[Any]:
    """Floats lie in [0, 1). Wide integers stay below 256, since overflow would leave most pipelines undefined."""
    random = np.random.default_rng(seed)
    if type_.is_float:
        steps = 2 ** SIGNIFICAND_BITS[type_]
        return np.asarray(random.integers(steps, size=shape) / steps)
    low, high = (type_.min, type_.max) if type_.bits <= 16 else (0, 255)
    return np.asarray(random.integers(low, high, shape, np.int32, endpoint=True))
