"""The meaning of a Halide algorithm, computed one point at a time. Schedules play no part in it."""

from oracle.history import Derivation
from oracle.queries import realize, value_at, why

__all__ = ["Derivation", "realize", "value_at", "why"]


def __dir__() -> list[str]:
    return __all__
