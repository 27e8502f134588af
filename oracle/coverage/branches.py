"""The places where a definition can go more than one way, and which way each lane went."""

from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from oracle.algorithm import Stage
from oracle.arrays.values import Data, Mask
from oracle.composites import ClampSide
from refhalide.ir.expr import Call, Load, Node, Op, ReductionVar, Var

CHOICES = ("select", "mux")
LIMITS = ("min", "max")
SATURATIONS = ("saturating_cast", "saturating_add", "saturating_sub")
# The ways of a limit, and of a saturation.
LIMITED, PASSED = 0, 1
BELOW, ABOVE = 0, 1


@dataclass(frozen=True)
class Fork:
    """`limit` is the position of a `min` or `max`'s limit among its operands."""

    node: Op
    limit: int = 1

    @property
    def ways(self) -> int:
        return len(self.node.args) - 1 if self.node.name in CHOICES else 2

    def taken(self, operands: Sequence[Data], result: Data) -> list[Mask]:
        """For each way, the lanes that went so."""
        name, type_ = self.node.name, self.node.type
        if name in CHOICES:
            return arms_taken(self.node, operands[0])
        if name in LIMITS:
            value, limit = operands[1 - self.limit], operands[self.limit]
            is_limited = value > limit if name == "min" else value < limit
            return [is_limited, ~is_limited]
        if name == "saturating_cast":
            value = operands[0].view(np.uint8) if operands[0].dtype == bool else operands[0]
            return [value < type_.min, value > type_.max]
        a, b = operands
        is_saturated = result != (a + b if name == "saturating_add" else a - b)
        return [is_saturated & (result == type_.min), is_saturated & (result == type_.max)]


@dataclass(frozen=True)
class Branch:
    """One way of a fork. Without a fork, it is that an update stores anything."""

    stage: Stage
    fork: Fork | None = None
    way: int = 0


def arms_taken(node: Op, selector: Data) -> list[Mask]:
    if node.name == "select":
        return [selector, ~selector]
    last = len(node.args) - 2
    return [*(selector == position for position in range(last)), (selector < 0) | (selector >= last)]


_forks: WeakKeyDictionary[Stage, dict[Node, Fork]] = WeakKeyDictionary()


def forks_of(stage: Stage) -> dict[Node, Fork]:
    """Those that the user wrote. A clamp of a coordinate is a boundary condition, of which a tap meets one side."""
    if stage not in _forks:
        _forks[stage] = _find_forks(stage)
    return _forks[stage]


def _find_forks(stage: Stage) -> dict[Node, Fork]:
    nodes = list(dict.fromkeys(stage.guard + stage.body))
    reading = _users(nodes, (Call, Load))
    varying = reading | _users(nodes, (Var, ReductionVar))
    as_values = set(stage.definition.values)
    for node in reversed(nodes):
        if node in as_values and isinstance(node, Op):
            as_values.update(node.args[1:] if node.name in CHOICES else node.args)
    forks: dict[Node, Fork] = {}
    for node in nodes:
        if not isinstance(node, Op) or node.source is None:
            continue
        if node.name in CHOICES:
            forks[node] = Fork(node)
        elif node.type.is_bool or not (node in reading or (node in as_values and node in varying)):
            continue
        elif node.name in SATURATIONS and not node.type.is_float:
            forks[node] = Fork(node)
        elif node.name in LIMITS and (isinstance(node, ClampSide) or not varying.issuperset(node.args)):
            forks[node] = Fork(node, 1 if node.args[0] in varying or isinstance(node, ClampSide) else 0)
    return forks


def _users(nodes: Sequence[Node], kinds: tuple[type, ...]) -> set[Node]:
    """The nodes of these kinds, and all that use one."""
    found: set[Node] = set()
    for node in nodes:
        if isinstance(node, kinds) or found.intersection(node.args):
            found.add(node)
    return found
