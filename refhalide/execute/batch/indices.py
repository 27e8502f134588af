"""Indices over a piece, kept in closed form for as long as they are affine, or a clamp of something affine."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from refhalide.symbolic.terms import Term


class Affine(NamedTuple):
    """`base` plus a stride for each axis of the piece. It takes values from `least` to `most`."""

    base: int
    strides: Sequence[int]
    shape: Sequence[int]
    least: int
    most: int

    @staticmethod
    def of(base: int, strides: Sequence[int], shape: Sequence[int]) -> "Affine | int":
        """The index with this base and these strides, or an int if it is the same throughout the piece."""
        least = most = base
        for stride, size in zip(strides, shape, strict=True):
            if stride < 0:
                least += stride * (size - 1)
            else:
                most += stride * (size - 1)
        return base if least == most else Affine(base, strides, shape, least, most)


class Clamped(NamedTuple):
    """An affine index clamped to [low, high]. Either limit may be infinite."""

    index: Affine  # type: ignore[assignment]
    low: float
    high: float


def materialized(value: Any) -> Any:
    """As an array with an axis for each of the piece's, or as it is if it is not in closed form."""
    if value.__class__ is Clamped:
        low, high = max(value.low, value.index.least), min(value.high, value.index.most)
        return np.clip(materialized(value.index), low, high)
    if value.__class__ is not Affine:
        return value
    total: Any = value.base
    for axis, (stride, size) in enumerate(zip(value.strides, value.shape, strict=True)):
        if stride and size > 1:
            shape = [size if a == axis else 1 for a in range(len(value.shape))]
            total = total + np.arange(0, stride * size, stride).reshape(shape)
    return total


def combined(operands: Sequence[Any], factors: Sequence[int], offset: int) -> Any:
    """A linear combination, in closed form if every operand is."""
    if len(operands) == 1 and factors[0] == 1 and operands[0].__class__ is Clamped:
        index, low, high = operands[0]
        return Clamped(combined([index], factors, offset), low + offset, high + offset)
    strides: Sequence[int] | None = None
    shape: Sequence[int] = ()
    base = offset
    for operand, factor in zip(operands, factors, strict=True):
        if operand.__class__ is int:
            base += factor * operand
        elif operand.__class__ is Affine:
            base += factor * operand.base
            shape = operand.shape
            scaled = operand.strides if factor == 1 else [factor * stride for stride in operand.strides]
            strides = scaled if strides is None else [a + b for a, b in zip(strides, scaled, strict=True)]
        else:
            arrays = [
                materialized(each) if k == 1 else materialized(each) * k
                for each, k in zip(operands, factors, strict=True)
            ]
            return sum(arrays[1:], arrays[0] + offset if offset else arrays[0])
    return base if strides is None else Affine.of(base, strides, shape)


def modulo(value: Any, modulus: int) -> Any:
    """The remainder, in closed form if the index does not wrap within the piece."""
    if value.__class__ is Affine:
        value = Affine.of(value.base, [stride if stride % modulus else 0 for stride in value.strides], value.shape)
    if value.__class__ is Affine and value.least // modulus == value.most // modulus:
        return combined([value], [1], -(value.least // modulus) * modulus)
    return materialized(value) % modulus


def in_closed_form(term: Term, operands: Sequence[Any]) -> Any:
    """The value of an index term, or None if it must be worked out on arrays."""
    if term.op == "linear":
        return combined(operands, *term.data)
    if term.op not in ("min", "max") or len(operands) != 2:
        return None
    limit, value = operands if operands[0].__class__ is int else operands[::-1]
    if limit.__class__ is not int or value.__class__ not in (Affine, Clamped):
        return None
    index, low, high = value if isinstance(value, Clamped) else Clamped(value, -math.inf, math.inf)
    low, high = (min(low, limit), min(high, limit)) if term.op == "min" else (max(low, limit), max(high, limit))
    if index.most <= low or high <= index.least or low == high:
        return max(low, min(high, index.least))
    low = low if index.least < low else -math.inf
    high = high if index.most > high else math.inf
    return index if (low, high) == (-math.inf, math.inf) else Clamped(index, low, high)
