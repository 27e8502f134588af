"""The directives that say where a Func is computed, over what region, and how it is stored."""

from dataclasses import replace
from typing import Any, Self

from refhalide.ir.definition import Definition
from refhalide.ir.expr import Call, Const, Load, Node, value_numbers
from refhalide.ir.schedule import Bound, DeviceAPI, MemoryType
from refhalide.lang.context import user_line
from refhalide.lang.definitions.loop_level import LoopLevel
from refhalide.lang.expressions.coercion import index
from refhalide.lang.expressions.expr import Expr
from refhalide.lang.expressions.variables import Var
from refhalide.lang.schedules.banking import partitioned, reshaped
from refhalide.lang.schedules.loops import LoopDirectives, directive, fixed_expression
from refhalide.support.errors import ScheduleError


class EvictionKey:
    """Accepted for `memoize`. Nothing is kept between runs, so there is never anything to evict."""

    def __init__(self, key: Any = None) -> None:
        self.key = Expr(key)


class FuncDirectives(LoopDirectives):
    def _set(self, **changes: Any) -> Self:
        self._record.schedule = replace(self._record.schedule, **changes)
        return self

    def _place(self, what: str, where: Any, var: Any = None) -> Self:
        self._record.levels[what] = where if isinstance(where, LoopLevel) else LoopLevel(where, var)
        return self

    @directive
    def compute_at(self, f: Any, var: Any = None) -> Self:
        return self._place("compute", f, var)

    @directive
    def compute_root(self) -> Self:
        return self._place("compute", LoopLevel.root())

    @directive
    def compute_inline(self) -> Self:
        return self._place("compute", LoopLevel.inlined())

    @directive
    def store_at(self, f: Any, var: Any = None) -> Self:
        return self._place("store", f, var)

    @directive
    def store_root(self) -> Self:
        return self._place("store", LoopLevel.root())

    @directive
    def hoist_storage(self, f: Any, var: Any = None) -> Self:
        return self._place("hoist", f, var)

    @directive
    def hoist_storage_root(self) -> Self:
        return self._place("hoist", LoopLevel.root())

    def _own(self, var: Var) -> str:
        if not isinstance(var, Var):
            raise TypeError(f"Expected a Var, and got {type(var).__name__}.")
        if var.name() not in self._record.args:
            raise ScheduleError(f"{var.name()} is not one of its variables, which are: {', '.join(self._record.args)}.")
        return var.name()

    def _bound(self, var: Var, **parts: Any) -> Bound:
        given = {name: _amount(name, value) for name, value in parts.items() if Expr(value).defined()}
        return Bound(self._own(var), user_line(), **given)

    def _constrain(self, var: Var, **parts: Any) -> Self:
        return self._set(bounds=(*self._record.schedule.bounds, self._bound(var, **parts)))

    @directive
    def bound(self, var: Var, min: Any, extent: Any) -> Self:
        return self._constrain(var, min=min, extent=extent)

    @directive
    def bound_extent(self, var: Var, extent: Any) -> Self:
        return self._constrain(var, extent=extent)

    @directive
    def align_bounds(self, var: Var, modulus: Any, remainder: Any = 0) -> Self:
        return self._constrain(var, modulus=modulus, remainder=remainder)

    @directive
    def align_extent(self, var: Var, modulus: Any) -> Self:
        return self._constrain(var, modulus=modulus)

    @directive
    def set_estimate(self, var: Var, min: Any, extent: Any) -> Self:
        return self._set(estimates=(*self._record.schedule.estimates, self._bound(var, min=min, extent=extent)))

    @directive
    def set_estimates(self, estimates: Any) -> Self:
        if len(estimates) != len(self._record.args):
            raise ScheduleError(
                f"it has {len(self._record.args)} dimensions, and {len(estimates)} estimates are given."
            )
        pairs = zip(self._record.args, estimates, strict=True)
        return self._set(estimates=tuple(self._bound(Var(name), min=low, extent=size) for name, (low, size) in pairs))

    def _store(self, var: Var, **changes: Any) -> Self:
        name, dims = self._own(var), self._record.schedule.storage
        return self._set(storage=tuple(replace(d, source=user_line(), **changes) if d.var == name else d for d in dims))

    @directive
    def reorder_storage(self, *dims: Any) -> Self:
        names = [self._own(var) for var in (dims[0] if len(dims) == 1 and isinstance(dims[0], list | tuple) else dims)]
        if len(set(names)) < len(names):
            raise ScheduleError("it names a dimension twice.")
        by_name = {dim.var: dim for dim in self._record.schedule.storage}
        wanted = iter(names)
        return self._set(storage=tuple(by_name[next(wanted) if name in names else name] for name in by_name))

    @directive
    def align_storage(self, dim: Var, alignment: Any) -> Self:
        return self._store(dim, alignment=_amount("alignment", alignment))

    @directive
    def bound_storage(self, dim: Var, bound: Any) -> Self:
        return self._store(dim, bound=_amount("bound", bound))

    @directive
    def fold_storage(self, dim: Var, extent: Any, fold_forward: bool = True) -> Self:
        return self._store(dim, fold=_amount("fold factor", extent), fold_forward=fold_forward)

    @directive
    def store_in(self, memory_type: MemoryType) -> Self:
        return self._set(memory=MemoryType(memory_type))

    @directive
    def memoize(self, eviction_key: Any = None) -> Self:
        return self._set(memoized=True)

    @directive
    def async_(self) -> Self:
        return self._set(is_async=True)

    @directive
    def ring_buffer(self, extent: Any) -> Self:
        return self._set(ring_buffer=_amount("number of buffers", extent))

    def _as_copy(self) -> Self:
        """There is one memory here, so the copy is made by the Func's own loops."""
        match self._record.definitions:
            case [Definition(args=site, values=[Call() | Load() as read])] if len(site) == len(read.args):
                numbers = value_numbers([*site, *read.args])
                if all(numbers[a] == numbers[b] for a, b in zip(site, read.args, strict=True)):
                    return self
        raise ScheduleError("it must do nothing but read one Func or image at the same point, as in_() does.")

    @directive
    def copy_to_device(self, device_api: DeviceAPI = DeviceAPI.Default_GPU) -> Self:
        return self._as_copy()

    @directive
    def copy_to_host(self) -> Self:
        return self._as_copy()

    @directive
    def hexagon_user_dma(self) -> Self:
        """Has DMA do the copying. This is Qualcomm's directive, and Halide 21 lacks it."""
        return self._set(is_transfer=True)

    @directive
    def partition_storage(self, kind: str = "complete", dim: Any = None, factor: int | None = None) -> Self:
        """Divides the axis `dim`, or every axis, among banks: "complete", or "block" or "cyclic" by `factor`."""
        if not self._record.definitions:
            raise ScheduleError("it has no definition yet.")
        return self._set(banking=partitioned(self._record.schedule.banking, self._record.args, kind, dim, factor))

    @directive
    def reshape_storage(self, extents: Any) -> Self:
        """Gives the same elements another shape, innermost first."""
        return self._set(banking=reshaped(self._record.schedule.banking, extents))

    def _trace(self, what: str) -> Self:
        return self._set(traces=self._record.schedule.traces | {what})

    @directive
    def trace_loads(self) -> Self:
        return self._trace("loads")

    @directive
    def trace_stores(self) -> Self:
        return self._trace("stores")

    @directive
    def trace_realizations(self) -> Self:
        return self._trace("realizations")

    @directive
    def add_trace_tag(self, trace_tag: str) -> Self:
        return self._set(trace_tags=(*self._record.schedule.trace_tags, trace_tag))


def _amount(what: str, value: Any) -> Node:
    node = fixed_expression(f"the {what}", index(f"The {what}", value))
    if isinstance(node, Const) and node.value <= 0 and what not in ("min", "remainder", "extent"):
        raise ScheduleError(f"the {what} must be positive, and it is {node.value}.")
    return node
