"""Checks of what a user passes, with messages that say what would do."""

import numbers
from collections.abc import Collection
from typing import Any

import numpy as np


def one_of(name: str, given: Any, known: Collection[Any]) -> None:
    """Refuses a value that is not among those known."""
    if not any(given == each for each in known):
        raise ValueError(f"The {name} must be one of {', '.join(map(repr, known))}, and it is {given!r}.")


def pair(name: str, given: Any) -> tuple[int, int]:
    """A positive width and height."""
    extents = list(given) if isinstance(given, tuple | list) else []
    if len(extents) != 2 or not all(isinstance(each, numbers.Integral) and int(each) > 0 for each in extents):
        raise ValueError(f"The {name} must be a positive whole width and height, and it is {given!r}.")
    return int(extents[0]), int(extents[1])


def finite(name: str, given: Any) -> float:
    """A number that float32 can hold."""
    if not (isinstance(given, numbers.Real) and abs(float(given)) <= float(np.finfo(np.float32).max)):
        raise ValueError(f"The {name} must be a finite number, and it is {given!r}.")
    return float(given)


def per_channel(name: str, given: Any) -> list[float]:
    """Three numbers, from three or from one."""
    values = list(given) if isinstance(given, tuple | list) else [given] * 3
    if len(values) != 3:
        raise ValueError(f"The {name} must be one number, or one for each of 3 channels, and it is {given!r}.")
    return [finite(name, each) for each in values]
