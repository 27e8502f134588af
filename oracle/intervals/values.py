"""Values with a bound on how far another implementation's may lie from them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from oracle.arrays.values import Data, Mask, Planes, Value
from oracle.intervals.grids import LEAST_NORMAL, Grid
from refhalide.ir.expr import Node
from refhalide.ir.types import SIGNIFICAND_BITS, ScalarType

# The margin on every interval covers a term that is this much smaller than the rest.
_NEGLIGIBLE = 1 << 12


class Pending(NamedTuple):
    """The roundings of a sum of products, which are charged once it is whole, since its terms may be regrouped.

    `mass` is the sum of the terms' magnitudes. There are `adds` additions, and at most `depth` other roundings in a
    term. Unless it `is_loose`, it rounds as the oracle does wherever its operands are the oracle's.
    """

    type: ScalarType
    mass: Data
    adds: int | Data
    depth: int | Data
    is_loose: bool

    def error(self) -> Data:
        """Each addition counts twice, since the oracle rounds too. A result that is denormal may be flushed."""
        count = 2 * self.adds + self.depth + 1
        relative = np.expm1(count * 2.0 ** -SIGNIFICAND_BITS[self.type]).astype(self.mass.dtype)
        error = self.mass * relative
        flushed = np.multiply(count, LEAST_NORMAL[self.type], dtype=self.mass.dtype)
        if not error.min() > _NEGLIGIBLE * flushed.max():
            error += np.where(self.mass < flushed, self.mass, flushed)
        return np.asarray(error)


@dataclass(eq=False)
class FloatValue(Value):
    """Another implementation's value is `data`, plus at most `radius`, plus a fraction of each share, plus rounding.

    A share belongs to an earlier node, whose error is the same fraction, from -1 to 1, in all that use it. So errors
    that cancel are seen to. A radius that is not finite allows any value.

    `offset` and `depth` are what an earlier sum adds to a later one's mass and depth, since the two may be merged.
    """

    data: Data
    flaw: Data | None = None
    radius: Data | None = None
    shares: Mapping[Node, Data] = field(default_factory=dict)
    pending: Pending | None = None
    grid: Grid | None = None
    offset: float = 0
    depth: int = 0
    is_nonnegative: bool = False

    @cached_property
    def wide(self) -> Data:
        """The data in the type of the radius."""
        return self.data.astype(np.float32) if self.data.dtype == np.float16 else self.data

    @cached_property
    def magnitude(self) -> Data:
        return np.asarray(np.abs(self.wide))

    @cached_property
    def total(self) -> Data | None:
        """The radius with the shares, and without what is pending."""
        return summed([self.radius, *map(np.abs, self.shares.values())])

    @cached_property
    def settled(self) -> "FloatValue":
        """With nothing pending."""
        if self.pending is None:
            return self
        error: Data | None = None
        if self.pending.is_loose:
            error = self.pending.error()
        elif self.total is not None:
            error = only_where(self.total, self.pending.error())
        return replace(self, radius=summed([self.radius, error]), pending=None)

    @property
    def spread(self) -> Data | None:
        """The whole bound."""
        return self.settled.total

    def planes(self) -> Planes:
        planes = super().planes()
        return planes if self.spread is None else planes | {"radius": self.spread}


class IntegerValue(Value):
    """Another implementation's value is at most `below` less than `data`, and `above` more. Both are float32."""

    def __init__(self, data: Data, flaw: Data | None, below: Data, above: Data) -> None:
        super().__init__(data, flaw)
        self.below = below
        self.above = above

    def planes(self) -> Planes:
        return super().planes() | {"below": self.below, "above": self.above}


def as_float(value: Value) -> FloatValue:
    return value if isinstance(value, FloatValue) else FloatValue(value.data, value.flaw)


def bounds_in(planes: Planes) -> Planes:
    return {name: planes[name] for name in ("radius", "below", "above") if name in planes}


def from_planes(planes: Planes) -> Value | None:
    """None if they have no bound."""
    if "radius" in planes:
        return FloatValue(planes["data"], planes.get("flaw"), planes["radius"])
    if "below" in planes:
        return IntegerValue(planes["data"], planes.get("flaw"), planes["below"], planes["above"])
    return None


def in_doubt(values: Iterable[Value]) -> Mask | None:
    """The lanes in which any may differ from the oracle's. None if there are none."""
    masks = [each.spread != 0 for each in values if isinstance(each, FloatValue) and each.spread is not None]
    masks += [(each.below != 0) | (each.above != 0) for each in values if isinstance(each, IntegerValue)]
    mask = summed(masks)
    return mask if mask is not None and mask.any() else None


def summed(terms: Iterable[Data | None]) -> Data | None:
    """None stands for zeros."""
    total = None
    for term in terms:
        if term is not None:
            total = term if total is None else total + term
    return total


def only_where(radius: Data, error: Data) -> Data:
    """The error, but none where the radius is zero."""
    return error if radius.min() > 0 else np.where(radius != 0, error, 0)
