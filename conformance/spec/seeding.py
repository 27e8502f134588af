"""Repeatable data for the inputs that nobody bound. Stored goldens depend on its regions and its values."""

import contextlib
import copy
import math
import zlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from conformance.images.reading import MAX_PIXELS
from conformance.spec.definition import BufferChoice
from conformance.spec.params import scalar_in
from conformance.spec.shapes import Shape, Shapes, constant_constraints, measured_dimensions
from oracle.arrays.floats import rounded
from refhalide.execute import query_bounds
from refhalide.execute.statistics import Region
from refhalide.ir.expr import ImageSymbol
from refhalide.ir.program import Array, Program, Request
from refhalide.ir.types import SIGNIFICAND_BITS, Scalar, ScalarType
from refhalide.lang.running.requests import request_for
from refhalide.support.errors import HalideError, UsageError

CHANNELS = 3
_ROUNDS = 4
_NO_CHOICE = BufferChoice()


def seeded_inputs(
    program: Program,
    unbound: Sequence[ImageSymbol],
    size: Sequence[int],
    target: Any,
    given: Mapping[str, Any] = {},
    choices: Mapping[str, BufferChoice] = {},
    read_by: Callable[[Request], Mapping[ImageSymbol, Region]] | None = None,
) -> dict[str, Array]:
    """By name, data that covers what the pipeline reads of each input. `target` and `given` are as for `request_for`.

    Along a dimension whose bounds the algorithm itself uses, as a boundary condition does, what is read depends on the
    input. There the input is as large as the output.
    """
    if not unbound:
        return {}
    arrays = _Seeder(program, unbound, target, given, choices).fitted(size, read_by or regions_read)
    for symbol in unbound:
        data = arrays[symbol.name].data.T
        seed = zlib.crc32(symbol.name.encode())
        data[...] = seeded_values(symbol.type, data.shape, seed, range_of(symbol, choices.get(symbol.name, _NO_CHOICE)))
    return arrays


def range_of(symbol: ImageSymbol, choice: BufferChoice) -> tuple[Scalar, Scalar] | None:
    if choice.range is None:
        return None
    low, high = (scalar_in(text, symbol.type, f"The input {symbol.name}") for text in choice.range)
    if not -math.inf < low <= high < math.inf:
        raise UsageError(f"The range of {symbol.name} must be finite, with the lower end first.")
    return low, high


def fitted_size(program: Program, size: Sequence[int]) -> tuple[int, ...]:
    """With each extent that the output's constraints fix in place of the one given."""
    fixed = constant_constraints(program.buffers[program.outputs[0]][0])
    return tuple(fixed.get(("extent", dimension), extent) for dimension, extent in enumerate(size))


class _Seeder:
    """Finds the inputs' shapes. Each constraint can change what is read, and so what another input must cover."""

    def __init__(
        self,
        program: Program,
        unbound: Sequence[ImageSymbol],
        target: Any,
        given: Mapping[str, Any],
        choices: Mapping[str, BufferChoice],
    ) -> None:
        self._program = program
        self._target = target
        self._given = given
        self._choices = {symbol: choices.get(symbol.name, _NO_CHOICE) for symbol in unbound}
        self._shapes = Shapes(program, given)
        self._measured = measured_dimensions(program)
        fields = [each.field for image in program.images.values() for each in image.constraints]
        self._constrained = {(field.image, field.dimension) for field in fields if field.field != "stride"}

    def fitted(
        self, size: Sequence[int], read_by: Callable[[Request], Mapping[ImageSymbol, Region]]
    ) -> dict[str, Array]:
        """Zeros."""
        for symbol, choice in self._choices.items():
            fixed = constant_constraints(self._program.images[symbol])
            guess = [*size, *[CHANNELS] * symbol.dimensions][: symbol.dimensions]
            extents = choice.extents or [fixed.get(("extent", d), extent) for d, extent in enumerate(guess)]
            mins = choice.mins or [fixed.get(("min", d), 0) for d in range(symbol.dimensions)]
            self._shapes[symbol] = Shape.dense(extents, mins)
        request = self._request()
        for func, images in self._program.buffers.items():
            self._shapes |= {
                each.symbol: Shape.of(array) for each, array in zip(images, request.outputs[func], strict=True)
            }
        for number in range(_ROUNDS):
            before = copy.deepcopy(list(self._shapes.values()))
            self._constrain()
            self._cover(read_by(self._request()), is_first=number == 0)
            if not self._constrained or list(self._shapes.values()) == before:
                break
        self._constrain()
        return self._arrays()

    def _request(self) -> Request:
        return request_for(self._program, self._target, {**self._given, **self._arrays()})

    def _arrays(self) -> dict[str, Array]:
        for symbol, choice in self._choices.items():
            extents = self._shapes[symbol].extents
            if math.prod(extents) > MAX_PIXELS:
                raise UsageError(
                    f"Seeded data for the input {symbol.name} would need extents {extents}, past the limit of "
                    f"{MAX_PIXELS:,} values. Clamp its index, ask for a smaller --size, or pass "
                    f"--input {symbol.name}=FILE."
                )
            self._shapes.lay_out(self._program.images[symbol], choice.layout)
        return {symbol.name: self._shapes[symbol].zeros(symbol) for symbol in self._choices}

    def _constrain(self) -> None:
        for symbol, choice in self._choices.items():
            chosen = {"min": choice.mins, "extent": choice.extents}
            self._shapes.constrain(self._program.images[symbol], [field for field in chosen if not chosen[field]])

    def _cover(self, read: Mapping[ImageSymbol, Region], is_first: bool) -> None:
        for symbol, choice in self._choices.items():
            shape = self._shapes[symbol]
            for dimension, (low, extent) in enumerate(zip(*read.get(symbol, ((), ())), strict=True)):
                if extent <= 0 or (symbol, dimension) in self._measured:
                    continue
                end = low + extent
                if not is_first or (symbol, dimension) in self._constrained:
                    low = min(low, shape.mins[dimension])
                    end = max(end, shape.mins[dimension] + shape.extents[dimension])
                if not choice.mins:
                    shape.mins[dimension] = low
                if not choice.extents:
                    shape.extents[dimension] = max(1, end - shape.mins[dimension])


def regions_read(request: Request) -> dict[ImageSymbol, Region]:
    """A replay first enlarges its output to fit the tails, and the producers then read more."""
    return query_bounds(request, enlarge=not request.supplied)


def regions_seeded(request: Request) -> dict[ImageSymbol, Region]:
    """Stored goldens depend on these, so they are by plain interval arithmetic, however tight the lowering's own get.

    None are known of a schedule that cannot be lowered.
    """
    for refines in (False, True):
        with contextlib.suppress(HalideError):
            regions = query_bounds(request, enlarge=not request.supplied, refines=refines)
            if refines or all(math.prod(extents) <= MAX_PIXELS for _, extents in regions.values()):
                return regions
    return {}


def seeded_values(
    type_: ScalarType, shape: Sequence[int], seed: int, span: tuple[Scalar, Scalar] | None = None
) -> NDArray[Any]:
    """Floats lie in [0, 1). Wide integers stay below 256, since overflow would leave most pipelines undefined."""
    random = np.random.default_rng(seed)
    if type_.is_float:
        steps = 2 ** SIGNIFICAND_BITS[type_]
        shares = np.asarray(random.integers(steps, size=shape) / steps)
        return shares if span is None else rounded(type_, np.asarray(span[0] * (1 - shares) + span[1] * shares))
    if span is not None:
        wide = np.uint64 if type_.is_uint else np.int64
        return np.asarray(random.integers(int(span[0]), int(span[1]), shape, wide, endpoint=True))
    low, high = (type_.min, type_.max) if type_.bits <= 16 else (0, 255)
    return np.asarray(random.integers(low, high, shape, np.int32, endpoint=True))
