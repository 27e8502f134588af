"""The directives that say where a Func is computed and stored, and over what region."""

from dataclasses import replace
from typing import Any, Self

from refhalide.ir.expr import Const, Node
from refhalide.ir.schedule import Bound
from refhalide.lang.context import user_line
from refhalide.lang.definitions.loop_level import LoopLevel
from refhalide.lang.expressions.coercion import index
from refhalide.lang.expressions.expr import Expr
from refhalide.lang.expressions.variables import Var
from refhalide.lang.schedules.directive import Scheduled, directive, fixed_expression
from refhalide.support.errors import ScheduleError

_LEVEL_KEYWORDS = "loop_level f var rvar"


class PlacementDirectives(Scheduled):
    def _set(self, **changes: Any) -> Self:
        self._record.schedule = replace(self._record.schedule, **changes)
        return self

    def _place(self, what: str, where: Any, var: Any = None) -> Self:
        self._record.levels[what] = where if isinstance(where, LoopLevel) else LoopLevel(where, var)
        return self

    @directive(keywords=_LEVEL_KEYWORDS)
    def compute_at(self, f: Any, var: Any = None) -> Self:
        return self._place("compute", f, var)

    @directive()
    def compute_root(self) -> Self:
        return self._place("compute", LoopLevel.root())

    @directive()
    def compute_inline(self) -> Self:
        return self._place("compute", LoopLevel.inlined())

    @directive(keywords=_LEVEL_KEYWORDS)
    def store_at(self, f: Any, var: Any = None) -> Self:
        return self._place("store", f, var)

    @directive()
    def store_root(self) -> Self:
        return self._place("store", LoopLevel.root())

    @directive(keywords=_LEVEL_KEYWORDS)
    def hoist_storage(self, f: Any, var: Any = None) -> Self:
        return self._place("hoist", f, var)

    @directive()
    def hoist_storage_root(self) -> Self:
        return self._place("hoist", LoopLevel.root())

    def _own_name(self, var: Var) -> str:
        if not isinstance(var, Var):
            raise TypeError(f"Expected a Var, and got {type(var).__name__}.")
        if var.name() not in self._record.args:
            raise ScheduleError(f"{var.name()} is not one of its variables, which are: {', '.join(self._record.args)}.")
        return var.name()

    def _bound(self, var: Var, **parts: Any) -> Bound:
        given = {name: amount(name, value) for name, value in parts.items() if Expr(value).defined()}
        return Bound(self._own_name(var), user_line(), **given)

    def _constrain(self, var: Var, **parts: Any) -> Self:
        return self._set(bounds=(*self._record.schedule.bounds, self._bound(var, **parts)))

    @directive()
    def bound(self, var: Var, min: Any, extent: Any) -> Self:
        return self._constrain(var, min=min, extent=extent)

    @directive()
    def bound_extent(self, var: Var, extent: Any) -> Self:
        return self._constrain(var, extent=extent)

    @directive()
    def align_bounds(self, var: Var, modulus: Any, remainder: Any = 0) -> Self:
        return self._constrain(var, modulus=modulus, remainder=remainder)

    @directive()
    def align_extent(self, var: Var, modulus: Any) -> Self:
        return self._constrain(var, modulus=modulus)

    @directive()
    def set_estimate(self, var: Var, min: Any, extent: Any) -> Self:
        return self._set(estimates=(*self._record.schedule.estimates, self._bound(var, min=min, extent=extent)))

    @directive()
    def set_estimates(self, estimates: Any) -> Self:
        if len(estimates) != len(self._record.args):
            raise ScheduleError(
                f"it has {len(self._record.args)} dimensions, and {len(estimates)} estimates are given."
            )
        pairs = zip(self._record.args, estimates, strict=True)
        return self._set(estimates=tuple(self._bound(Var(name), min=low, extent=size) for name, (low, size) in pairs))


def amount(what: str, value: Any) -> Node:
    node = fixed_expression(f"the {what}", index(f"The {what}", value))
    if isinstance(node, Const) and node.value <= 0 and what not in ("min", "remainder", "extent"):
        raise ScheduleError(f"the {what} must be positive, and it is {node.value}.")
    return node
