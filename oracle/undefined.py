"""What stands where a value has no meaning, and the words for why."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass

from oracle.algorithm import Stage
from refhalide.ir.expr import Call, Load, Node, Op
from refhalide.ir.printing import show
from refhalide.support.errors import HalideError, InputBoundsError, UndefinedError, boundary_advice, show_point


class Severity(enum.IntEnum):
    """Where two meet, the greater wins."""

    # It spreads to whatever uses it, and does no harm in an arm that is not chosen or once it is overwritten.
    ERROR = 1
    # `undef`, which asks for a store to be left out.
    UNDEF = 2
    # The program may stop here, so no arm hides it and no later store mends it.
    TRAP = 3


@dataclass(frozen=True, eq=False)
class Undefined:
    severity: Severity
    error: HalideError | None = None


UNDEF = Undefined(Severity.UNDEF)
TRAPPING = frozenset({"div_round_to_zero", "mod_round_to_zero", "unsafe_promise_clamped", "require"})


class NoValue(Exception):
    """Halide gives this operation no meaning on these operands."""


def severity_of(node: Node) -> Severity:
    """Of a failure of this node."""
    return Severity.TRAP if isinstance(node, Op) and node.name in TRAPPING else Severity.ERROR


def blame(stage: Stage, variables: Sequence[int], node: Node, reason: str) -> HalideError:
    assert isinstance(node, Call | Load | Op)
    place = stage.describe(variables)
    source = node.source or stage.definition.source
    if isinstance(node, Load):
        advice = boundary_advice(node.image.label)
        return InputBoundsError(f"In {place}, the access {show(node)} reads {reason}. {advice}", source)
    if isinstance(node, Op) and node.name == "require":
        return HalideError(f"Requirement failed: {reason}", source)
    return UndefinedError(f"{place} is undefined: in {show(node)}, {reason}.", source)


def outside(node: Load, point: Sequence[int], region: str) -> str:
    return f"{show_point(node.image.label, point)}, but the input covers only {region}"


def left_undef(node: Call, point: Sequence[int]) -> str:
    return f"{show_point(node.func.label, point)} was left undef"


def never_stored(stage: Stage, point: Sequence[int]) -> HalideError:
    where = show_point(stage.func.label, point)
    return UndefinedError(f"{where} is undef: nothing stores to it.", stage.definition.source)


def undef_decides(stage: Stage) -> HalideError:
    return UndefinedError("undef cannot decide which points an update visits.", stage.definition.source)
