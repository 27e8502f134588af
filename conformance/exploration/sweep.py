"""--sweep: the sizes, mins, layouts and Params at which a schedule takes its other paths."""

import itertools
import math
import random
from collections.abc import Collection, Iterator, Mapping, Sequence

from conformance.exploration.aims import Aims, Subject, subject_of
from conformance.exploration.variations import Variation
from conformance.spec.definition import BufferChoice
from conformance.spec.params import limits_of, text_of
from conformance.spec.seeding import CHANNELS
from conformance.spec.shapes import LAYOUTS
from conformance.spec.sizing import split_factors
from conformance.verdict.coverage.schedule import Path
from oracle.fixed import values_in
from refhalide.execute.buffers import all_buffers
from refhalide.ir.expr import BufferField, ImageSymbol, Load, ParamSymbol, ParamValue
from refhalide.ir.program import Request
from refhalide.ir.types import Scalar

_MOST_SIZES = 24
_MOST_POINTS = 1 << 16
# An extent while another dimension is varied.
_SMALL_EXTENT = 7
_MINS = ((3, -2, 0), (-17, 5, 0))
_MOST_VALUES_OF_A_PARAM = 12
_GUESSES = 300
_ATTEMPTS_AT_A_PATH = 6


class Sweep:
    """`params` are those that the user did not give, and `seeded` the inputs that may take any shape."""

    def __init__(self, request: Request, params: Collection[ParamSymbol], seeded: Collection[ImageSymbol]) -> None:
        self._request = request
        self._program = program = request.program
        self._params = params
        self._seeded = seeded
        self._size = request.size
        self._names = {symbol: symbol.name for symbol in program.images if symbol.role == "input"}
        self._names |= {image.symbol: program.names[func] for func, each in program.buffers.items() for image in each}
        names = program.functions[program.outputs[0]].args
        self._factors = [split_factors(program.functions.values(), name) for name in names]
        self.small = Variation(tuple(self._small_extent(dimension) for dimension in range(len(names))))

    def general(self) -> Iterator[Variation]:
        """Those that aim at nothing in particular. Each is small, if the pipeline allows that."""
        yield from self.sizes()
        outputs = {name: each.dimensions for each, name in self._names.items() if each.role == "output"}
        for mins in _MINS:
            moved = {name: BufferChoice(mins=(*mins, *[0] * rank)[:rank]) for name, rank in outputs.items() if rank}
            yield Variation(None, moved)
            yield Variation(
                None, moved | {each.name: BufferChoice(mins=self._moved(each, mins)) for each in self._seeded}
            )
        planes = [each for each in self._names if each.dimensions > 1]
        for layout in LAYOUTS:
            groups = [[each for each in planes if each.role == role] for role in ("input", "output")]
            for group in [*groups, planes]:
                yield Variation(None, {self._names[each]: BufferChoice(layout=layout) for each in group})
        aims = Aims(self._request, varies_params=True).every_way().found()
        for param in self._params:
            for value in self._values_of(param, aims.get(param, ())):
                yield Variation(values={param.name: text_of(value, param.type)})

    def aimed_at(self, path: Path) -> Iterator[Variation]:
        """A few under which the conditions of a specialization should hold."""
        aims = Aims(self._request, varies_params=True)
        for node, holds in path.conditions:
            aims.condition(node, holds)
        options = {subject: self._allowed(subject, values) for subject, values in aims.found().items()}
        yield from map(self._variation, itertools.islice(self._guesses(path, options), _ATTEMPTS_AT_A_PATH))

    def _small_extent(self, dimension: int) -> int:
        """Two tiles and a tail, or what the user gave if that is less."""
        tile = max(self._factors[dimension], default=0)
        return min(self._size[dimension], max(2 * tile + 1, _SMALL_EXTENT))

    def sizes(self) -> list[Variation]:
        """The dimensions take turns. Where none is split, a compiler may still make vectors of it."""
        assert self.small.size is not None
        columns = []
        for dimension, factors in enumerate(self._factors):
            tiles = factors[::-1] or ([8] if dimension < 2 else [2])
            extents = [
                tile * times + step for times, step in ((1, 1), (1, -1), (1, 0), (2, 1), (3, -1)) for tile in tiles
            ]
            sizes = [(*self.small.size[:dimension], each, *self.small.size[dimension + 1 :]) for each in [1, *extents]]
            columns.append([size for size in sizes if min(size) > 0 and math.prod(size) <= _MOST_POINTS])
        tiles = [max(factors, default=2) for factors in self._factors]
        whole = [tuple(1 for _ in tiles), tuple(2 * tile for tile in tiles), tuple(2 * tile + 1 for tile in tiles)]
        sizes = [size for size in whole if math.prod(size) <= _MOST_POINTS]
        sizes += [size for turn in itertools.zip_longest(*columns) for size in turn if size]
        return [Variation(size) for size in dict.fromkeys(sizes) if size and size != self._size][:_MOST_SIZES]

    def _moved(self, symbol: ImageSymbol, mins: Sequence[int]) -> tuple[int, ...]:
        shifts = [*mins, *[0] * symbol.dimensions]
        return tuple(low + shift for low, shift in zip(self._request.inputs[symbol].mins, shifts, strict=False))

    def _values_of(self, param: ParamSymbol, aims: Sequence[Scalar]) -> list[Scalar]:
        now, type_ = self._request.params[param], param.type
        # A wide integer is often a size, for which its own extremes would be absurd.
        ends = [end for end in self._range_of(param) if type_.bits <= 16 or end not in (type_.min, type_.max)]
        near = [now / 2, now * 2] if type_.is_float else [now - 1, now + 1, now * 2]
        values = self._allowed(param, [*aims, *ends, 0, 1, -1, *near])
        return [value for value in values if value != now][:_MOST_VALUES_OF_A_PARAM]

    def _range_of(self, symbol: ParamSymbol) -> tuple[Scalar, Scalar]:
        return limits_of(self._program.params[symbol], values_in(self._request))

    def _allowed(self, subject: Subject, values: Sequence[Scalar]) -> list[Scalar]:
        if isinstance(subject, ParamSymbol):
            low, high = self._range_of(subject)
            values = [each for each in values if low <= each <= high and math.isfinite(each)]
            return list(dict.fromkeys(values)) if subject in self._params else []
        if isinstance(subject, ImageSymbol):
            return [each for each in values if subject.type.min <= each <= subject.type.max and subject in self._seeded]
        symbol, field, _ = subject
        if symbol not in self._names or (field == "extent" and symbol.role == "input" and symbol not in self._seeded):
            return []
        if field == "min":
            return list(values)
        # Zero is a multiple of everything, and no extent. A larger multiple may do as well.
        return [each for each in dict.fromkeys([*values, *(2 * each for each in values)]) if 0 < each <= _MOST_POINTS]

    def _guesses(self, path: Path, options: Mapping[Subject, Sequence[Scalar]]) -> Iterator[dict[Subject, Scalar]]:
        """Each changes some of the subjects, and leaves the rest as they are."""
        chance, seen = random.Random(path.text), []
        as_given = values_in(self._request)
        for _ in range(_GUESSES):
            guess = {
                each: chance.choice(values) for each, values in options.items() if values and chance.random() < 0.8
            }

            def look_up(leaf: ParamValue | BufferField | Load, point: tuple[int, ...]) -> Scalar | None:
                value = guess.get(subject_of(leaf))  # noqa: B023
                return as_given(leaf, point) if value is None else value

            if guess not in seen and path.is_taken(look_up):
                seen.append(guess)
                yield guess

    def _variation(self, guess: Mapping[Subject, Scalar]) -> Variation:
        variation = Variation()
        arrays = all_buffers(self._request, self._request.outputs)
        fields: dict[ImageSymbol, dict[str, dict[int, int]]] = {}
        for subject, value in guess.items():
            if isinstance(subject, ParamSymbol):
                variation |= Variation(values={subject.name: text_of(value, subject.type)})
            elif isinstance(subject, ImageSymbol):
                text = text_of(value, subject.type)
                variation |= Variation(None, {subject.name: BufferChoice(range=(text, text))})
            else:
                symbol, field, dimension = subject
                fields.setdefault(symbol, {"min": {}, "extent": {}, "stride": {}})[field][dimension] = int(value)
        for symbol, pinned in fields.items():
            array = arrays[symbol]
            strides = _strides(pinned["stride"], array.data.shape)
            choice = BufferChoice(
                _with(array.data.shape, pinned["extent"]) if symbol.role == "input" else None,
                _with(array.mins, pinned["min"]),
                tuple(map(strides.get, range(symbol.dimensions))) if strides else "",
            )
            size = _with(self._size, {d: extent for d, extent in pinned["extent"].items() if d < len(self._size)})
            variation |= Variation(size, {self._names[symbol]: choice} if choice != BufferChoice() else {})
        return variation


def _with(numbers: Sequence[int], changes: Mapping[int, int]) -> tuple[int, ...] | None:
    return tuple(changes.get(position, number) for position, number in enumerate(numbers)) if changes else None


def _strides(pinned: Mapping[int, int], extents: Sequence[int]) -> dict[int, int]:
    """A gap between pixels is filled with their channels, if those fit."""
    channels = min(CHANNELS, len(extents)) - 1
    if channels > 0 and channels not in pinned and 1 < extents[channels] <= pinned.get(0, 0):
        return {**pinned, channels: 1}
    return dict(pinned)
