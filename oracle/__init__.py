"""The meaning of a Halide algorithm, computed one point at a time. Schedules play no part in it."""

from oracle.queries import Derivation, realize, value_at, why

__all__ = ["Derivation", "realize", "value_at", "why"]
