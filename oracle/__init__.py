"""The meaning of a Halide algorithm. Schedules play no part in it.

It has two forms. The pixel form, in `evaluate`, `stages` and `operations`, is the definition. The array form, in
`arrays`, gives the same values for whole images.
"""

from oracle.derivation import Derivation
from oracle.queries import realize, value_at, why

__all__ = ["Derivation", "realize", "value_at", "why"]


def __dir__() -> list[str]:
    return __all__
