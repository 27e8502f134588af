"""The few lanes that need more work, such as those at a rounding boundary, and the ends of their intervals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from oracle.arrays.values import Data, Mask, Shape, Value
from oracle.intervals.values import FloatValue, IntegerValue, as_float

# The least and the greatest value. For floats they are doubles, and NaN if there is no limit.
Ends = tuple[Data, Data]
# Radii are themselves rounded.
_MARGIN = 1 + 2**-10
# From here on, float32 does not hold every distance.
_WIDEST = 1 << 24
# Each lane may have this many combinations tried, and more if the lanes are few.
_LEAST_TRIED, _MOST_TRIED, _BUDGET = 16, 4096, 1 << 21


@dataclass(frozen=True)
class Subset:
    """`which` has flat positions in `shape`."""

    shape: Shape
    which: Data

    @classmethod
    def where(cls, mask: Mask, *values: Value) -> "Subset":
        """Of lanes that are enough for all of these values."""
        shapes = [plane.shape for value in values for plane in value.planes().values()]
        shape = np.broadcast_shapes(mask.shape, *shapes)
        return cls(shape, np.flatnonzero(np.broadcast_to(mask, shape)))

    def take(self, data: Data) -> Data:
        return np.asarray(np.broadcast_to(data, self.shape).flat[self.which])

    def ends(self, value: Value) -> Ends:
        data = self.take(value.data)
        if isinstance(value, IntegerValue):
            return integer_ends(data, self.take(value.below), self.take(value.above))
        if isinstance(value, FloatValue) and value.spread is not None:
            return float_ends(data, self.take(value.spread), value.is_nonnegative)
        return (data.astype(np.float64),) * 2 if data.dtype.kind == "f" else (data, data)

    def widened(self, value: Value, ends: Ends) -> Value:
        """With an interval that also holds these ends in these lanes."""
        return self._with(value, ends, np.maximum)

    def narrowed(self, value: Value, ends: Ends) -> Value:
        """With an interval that is no wider than these ends need."""
        return self._with(value, ends, np.fmin)

    def _with(self, value: Value, ends: Ends, combine: np.ufunc) -> Value:
        held, planes = value.planes(), {}
        for name, distances in distances_to(self.take(value.data), ends).items():
            plane = np.zeros(self.shape, distances.dtype)
            if name in held:
                plane[...] = held[name]
            plane.flat[self.which] = combine(plane.flat[self.which], distances)
            planes[name] = plane
        if "radius" in planes:
            return replace(as_float(value), radius=planes["radius"], shares={}, pending=None)
        return IntegerValue(value.data, value.flaw, planes["below"], planes["above"])


def float_ends(data: Data, radius: Data, is_nonnegative: bool = False) -> Ends:
    reach = np.where(radius == np.inf, np.nan, radius).astype(np.float64) * _MARGIN
    low, high = data - reach, data + reach
    return (np.maximum(low, 0) if is_nonnegative else low), high


def limits_of(dtype: np.dtype[np.generic]) -> tuple[int, int]:
    return (0, 1) if dtype.kind == "b" else (np.iinfo(dtype.str).min, np.iinfo(dtype.str).max)


def integer_ends(data: Data, below: Data, above: Data) -> Ends:
    """An interval that passes a limit of the type may have wrapped, so it is the whole type."""
    least, greatest = limits_of(data.dtype)
    numbers = data.view(np.uint8) if data.dtype == bool else data
    centre = numbers.astype(np.float64)
    fits = (centre - below >= least) & (centre + above <= greatest) & (np.maximum(below, above) < _WIDEST)
    down, up = (np.where(fits, each, 0).astype(np.int64).astype(numbers.dtype) for each in (below, above))
    return np.where(fits, numbers - down, least).astype(data.dtype), np.where(fits, numbers + up, greatest).astype(
        data.dtype
    )


def anything(dtype: np.dtype[np.generic], count: int) -> Ends:
    if dtype.kind == "f":
        return np.full(count, np.nan), np.full(count, np.nan)
    least, greatest = limits_of(dtype)
    return np.full(count, least, dtype), np.full(count, greatest, dtype)


def gap(low: Data, high: Data) -> Data:
    """Between integers, without overflow."""
    return np.asarray(np.subtract(high, low, dtype=np.uint64, casting="unsafe"))


def distances_to(data: Data, ends: Ends) -> dict[str, Data]:
    """The planes of the narrowest interval around the data that holds the ends."""
    low, high = ends
    if data.dtype.kind != "f":
        distances = {"below": gap(np.minimum(low, data), data), "above": gap(data, np.maximum(high, data))}
        return {name: each.astype(np.float32) for name, each in distances.items()}
    radius = np.where((low == data) & (high == data), 0, np.maximum(data - low, high - data))
    return {"radius": radius.astype(np.promote_types(data.dtype, np.float32))}


@dataclass(frozen=True)
class Combinations:
    """Every choice of some integers within their ends. `owners` says whose each is, and is sorted.

    A lane that has too many has none here, and is false in `is_listed`.
    """

    owners: Data
    choices: Sequence[Value]
    is_listed: Mask

    @classmethod
    def within(cls, ends: Sequence[Ends]) -> "Combinations":
        counts = [gap(low, high).astype(np.float64) + 1 for low, high in ends]
        products = np.prod(counts, axis=0)
        is_listed = products <= np.clip(_BUDGET // products.size, _LEAST_TRIED, _MOST_TRIED)
        sizes = np.where(is_listed, products, 0).astype(np.intp)
        owners = np.repeat(np.arange(sizes.size), sizes)
        rest = np.arange(owners.size) - (np.cumsum(sizes) - sizes)[owners]
        choices = []
        for (low, _), count in zip(ends, counts, strict=True):
            rest, digit = np.divmod(rest, count[owners].astype(np.intp))
            choices.append(Value(low[owners] + digit.astype(low.dtype)))
        return cls(owners, choices, is_listed)

    def hull(self, ends: Ends, dtype: np.dtype[np.generic], is_kept: Mask | None = None) -> Ends:
        """For each lane, over its combinations that are kept. A lane that has none may be anything."""
        hull = anything(dtype, self.is_listed.size)
        kept = slice(None) if is_kept is None else np.broadcast_to(is_kept, self.owners.shape)
        lanes, starts = np.unique(self.owners[kept], return_index=True)
        if lanes.size:
            for end, each, extreme in zip(hull, ends, (np.minimum, np.maximum), strict=True):
                end[lanes] = extreme.reduceat(np.broadcast_to(each, self.owners.shape)[kept], starts)
        return hull

    def ends(self, value: Value) -> Ends:
        """Of a value that has a lane for each combination."""
        return Subset(self.owners.shape, np.arange(self.owners.size)).ends(value)
