"""What the operators' definitions are written in."""

import functools
import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

import refhalide as hl

x, y, c = hl.Var("x"), hl.Var("y"), hl.Var("c")

# From the Func before it, a step's value at (x, y, c).
Formula = Callable[[hl.Func], Any]


def single(number: float) -> hl.Expr:
    """A float32 constant. It is rounded here, since Halide's bindings warn of a constant that they must round."""
    return hl.f32(float(np.float32(number)))


def total(terms: Iterable[Any]) -> Any:
    """The sum, added from left to right."""
    return functools.reduce(operator.add, terms)


def by_channel(numbers: Iterable[float]) -> Any:
    """A float32 constant for each channel."""
    first, *others = numbers
    return single(first) if others == [first, first] else hl.mux(c, [single(each) for each in (first, *others)])


def defined(name: str, value: Any) -> hl.Func:
    """A new Func of (x, y, c) with this value."""
    func = hl.Func(name)
    func[x, y, c] = value
    return func
