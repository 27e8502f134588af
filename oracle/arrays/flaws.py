"""Which lanes are undefined, and why.

A flaw is one int64. Its top byte is the severity, and the rest counts down from the first failure to the last, so the
greater of two flaws is the one to report. No reason is kept, since millions of lanes may fail and do no harm. To word
the one that reached an output, the same work is done again, watching for its code.
"""

from collections.abc import Callable

import numpy as np

from oracle.arrays.values import Data, Mask, Shape
from oracle.undefined import Severity

_SEVERITY_SHIFT = 56
UNDEF_FLAW = Severity.UNDEF << _SEVERITY_SHIFT
LEAST_TRAP = Severity.TRAP << _SEVERITY_SHIFT


def severity_in(flaw: int) -> Severity:
    return Severity(flaw >> _SEVERITY_SHIFT)


def traps_in(flaw: Data | None) -> Data | None:
    if flaw is None or flaw.max() < LEAST_TRAP:
        return None
    return np.where(flaw >= LEAST_TRAP, flaw, 0)


class Flaws:
    def __init__(self, watched: int = 0) -> None:
        self._watched = watched
        self._issued = 0

    def mark(self, severity: Severity, mask: Mask, explain: Callable[[Shape], Exception]) -> Data:
        """New flaws for the lanes of `mask`. If the watched one is among them, it raises what `explain` gives."""
        first = (severity + 1 << _SEVERITY_SHIFT) - 1 - self._issued
        self._issued += mask.size
        if 0 <= first - self._watched < mask.size:
            raise explain(tuple(map(int, np.unravel_index(first - self._watched, mask.shape))))
        return np.where(mask, first - np.arange(mask.size).reshape(mask.shape), 0)
