"""Tells an update whose floats only round differently in another order from one whose value depends on the order."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from refhalide.execute.listeners import Listener, Scope
from refhalide.ir.schedule import Role
from refhalide.ir.types import SIGNIFICAND_BITS, ScalarType
from refhalide.lower import statements as st
from refhalide.lower.graph import Target
from refhalide.lower.stages import Stage
from refhalide.symbolic.terms import Term, walk


@dataclass
class _Site:
    """`values` has the last that was stored to each element. `peak` is the largest magnitude of a float there."""

    values: dict[int, Any] = field(default_factory=dict)
    stores: int = 0
    peak: float = 0


class UpdateResults(Listener):
    """Hears what one atomic update leaves at each site, each time that its reduction runs."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._sites: dict[Hashable, _Site] = {}
        # While the update's store runs, the indices of the loops that are not its reduction's.
        self._outer: tuple[int, ...] | None = None

    def enter(self, statement: st.Statement, scope: Scope) -> None:
        if isinstance(statement, st.Store) and statement.stage is self._stage:
            self._outer = tuple(int(scope[loop.var]) for loop in scope.loops if not self._reduces(loop))

    def leave(self, statement: st.Statement, scope: Scope) -> None:
        self._outer = None

    def _reduces(self, loop: st.For) -> bool:
        return self._stage.function.symbol in loop.writes and loop.loop.role is not Role.PURE

    def access(
        self, event: str, target: Target, element: int, type_: ScalarType, point: Sequence[Any], value: Any
    ) -> None:
        if event != "Store" or self._outer is None:
            return
        site = self._sites.setdefault((self._outer, *map(int, point)), _Site())
        site.values[element] = np.asarray(value).item()
        site.stores += 1
        if type_.is_float and math.isfinite(value):
            site.peak = max(site.peak, abs(float(value)))

    def agrees_with(self, other: "UpdateResults") -> bool:
        """Whether rounding explains every difference."""
        error_per_store = _relative_error(self._stage)
        for key in self._sites.keys() | other._sites.keys():
            ours, theirs = (each._sites.get(key, _Site()) for each in (self, other))
            # A site that only one order stored to is no matter of rounding.
            if ours.values.keys() != theirs.values.keys():
                return False
            slack = error_per_store * (ours.stores + theirs.stores) * max(ours.peak, theirs.peak)
            if not all(_is_near(value, theirs.values[element], slack) for element, value in ours.values.items()):
                return False
        return True


def _relative_error(stage: Stage) -> float:
    """A unit in the last place for each float operation that depends on the Func's earlier values."""
    dependent: set[Term] = set()
    error = 0.0
    for term in walk(stage.values):
        if term.op == "load" and term.data[0] is stage.function.symbol:
            dependent.add(term)
        elif dependent.intersection(term.args):
            dependent.add(term)
            if term.type.is_float:
                error += 2.0 ** (1 - SIGNIFICAND_BITS[term.type])
    return error


def _is_near(a: Any, b: Any, slack: float) -> bool:
    if not isinstance(a, float):
        return bool(a == b)
    # Regrouping can move an overflow, and with it an infinity or a NaN.
    return not math.isfinite(a - b) or abs(a - b) <= slack
