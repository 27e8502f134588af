"""The arguments of the directives that divide a buffer into banks. Funcs and inputs share them."""

import operator
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from refhalide.ir.schedule import Banking, Banks
from refhalide.lang.context import user_line
from refhalide.lang.expressions.variables import Var
from refhalide.support.errors import ScheduleError

_KINDS = ("complete", "block", "cyclic")
_MOST_BANKS = 1 << 16
_MOST_AXES = 32


def whole_number(what: str, value: Any, least: int = 1) -> int:
    if not hasattr(value, "__index__") or operator.index(value) < least:
        raise ScheduleError(f"{what} must be a whole number of at least {least}, and it is {value!r}.")
    return operator.index(value)


def partitioned(banking: Banking, names: Sequence[str], kind: Any, dim: Any, factor: Any) -> Banking:
    """`names` are the buffer's variables."""
    if kind not in _KINDS:
        raise ScheduleError(f"the kind must be one of {', '.join(_KINDS)}, and it is {kind!r}.")
    if (factor is None) != (kind == "complete"):
        raise ScheduleError("a block or a cyclic partition takes a factor, and a complete one takes none.")
    count = 0 if factor is None else whole_number("the factor", factor)
    if count > _MOST_BANKS:
        raise ScheduleError(f"the factor is past the limit of {_MOST_BANKS:,}.")
    rank = len(banking.shape or names)
    if isinstance(dim, Var):
        if banking.shape or dim.name() not in names:
            known = "it is reshaped" if banking.shape else f"its variables are: {', '.join(names)}"
            raise ScheduleError(f"it has no axis {dim.name()}, since {known}. Give the axis by its number.")
        dim = list(names).index(dim.name())
    axes = range(rank) if dim is None else [whole_number("the axis", dim, 0)]
    for axis in axes:
        if axis >= rank:
            raise ScheduleError(f"it has {rank} axes, numbered from 0, so there is no axis {axis}.")
        if any(each.axis == axis for each in banking.axes):
            raise ScheduleError(f"axis {axis} is already partitioned.")
    added = [Banks(axis, kind, count) for axis in axes]
    return replace(banking, axes=(*banking.axes, *added), source=banking.source or user_line())


def reshaped(banking: Banking, extents: Any) -> Banking:
    if banking:
        raise ScheduleError("it is already reshaped or partitioned. Reshape once, and before partition_storage.")
    if not isinstance(extents, list | tuple) or not 0 < len(extents) <= _MOST_AXES:
        raise ScheduleError(f"it takes a list of 1 to {_MOST_AXES} extents, innermost first.")
    return Banking(tuple(whole_number("each extent", extent) for extent in extents), (), user_line())
