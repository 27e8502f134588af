"""The directives that lay out the storage of a Func, or watch what goes in and out of it."""

from dataclasses import replace
from typing import Any, Self

from refhalide.ir.definition import Definition
from refhalide.ir.expr import Call, Load, value_numbers
from refhalide.ir.schedule import DeviceAPI, MemoryType
from refhalide.lang.context import user_line
from refhalide.lang.expressions.expr import Expr
from refhalide.lang.expressions.variables import Var
from refhalide.lang.schedules.banking import partitioned, reshaped
from refhalide.lang.schedules.directive import directive
from refhalide.lang.schedules.placement import PlacementDirectives, amount
from refhalide.support.errors import ScheduleError


class EvictionKey:
    """Accepted for `memoize`. Nothing is kept between runs, so there is never anything to evict."""

    def __init__(self, key: Any = None) -> None:
        self.key = Expr(key)


class StorageDirectives(PlacementDirectives):
    def _store(self, var: Var, **changes: Any) -> Self:
        name = self._own_name(var)
        dims = self._record.schedule.storage
        return self._set(storage=tuple(replace(d, source=user_line(), **changes) if d.var == name else d for d in dims))

    @directive()
    def reorder_storage(self, *dims: Any) -> Self:
        names = [
            self._own_name(var) for var in (dims[0] if len(dims) == 1 and isinstance(dims[0], list | tuple) else dims)
        ]
        if len(set(names)) < len(names):
            raise ScheduleError("it names a dimension twice.")
        by_name = {dim.var: dim for dim in self._record.schedule.storage}
        wanted = iter(names)
        return self._set(storage=tuple(by_name[next(wanted) if name in names else name] for name in by_name))

    @directive()
    def align_storage(self, dim: Var, alignment: Any) -> Self:
        return self._store(dim, alignment=amount("alignment", alignment))

    @directive()
    def bound_storage(self, dim: Var, bound: Any) -> Self:
        return self._store(dim, bound=amount("bound", bound))

    @directive()
    def fold_storage(self, dim: Var, extent: Any, fold_forward: bool = True) -> Self:
        return self._store(dim, fold=amount("fold factor", extent), fold_forward=fold_forward)

    @directive()
    def store_in(self, memory_type: MemoryType) -> Self:
        return self._set(memory=MemoryType(memory_type))

    @directive()
    def memoize(self, eviction_key: Any = None) -> Self:
        return self._set(memoized=True)

    @directive()
    def async_(self) -> Self:
        return self._set(is_async=True)

    @directive()
    def ring_buffer(self, extent: Any) -> Self:
        return self._set(ring_buffer=amount("number of buffers", extent))

    def _as_copy(self) -> Self:
        """There is one memory here, so the copy is made by the Func's own loops."""
        match self._record.definitions:
            case [Definition(args=point, values=[Call() | Load() as read])] if len(point) == len(read.args):
                numbers = value_numbers([*point, *read.args])
                if all(numbers[a] == numbers[b] for a, b in zip(point, read.args, strict=True)):
                    return self
        raise ScheduleError("it must do nothing but read one Func or image at the same point, as in_() does.")

    @directive()
    def copy_to_device(self, device_api: DeviceAPI = DeviceAPI.Default_GPU) -> Self:
        return self._as_copy()

    @directive()
    def copy_to_host(self) -> Self:
        return self._as_copy()

    @directive()
    def hexagon_user_dma(self) -> Self:
        """Has DMA do the copying. This is Qualcomm's directive, and Halide 21 lacks it."""
        return self._set(is_transfer=True)

    @directive(on_reuse_buffer=True)
    def partition_storage(self, kind: str = "complete", dim: Any = None, factor: int | None = None) -> Self:
        """Divides the axis `dim`, or every axis, among banks: "complete", or "block" or "cyclic" by `factor`."""
        if not self._record.definitions:
            raise ScheduleError("it has no definition yet.")
        return self._set(banking=partitioned(self._record.schedule.banking, self._record.args, kind, dim, factor))

    @directive(on_reuse_buffer=True)
    def reshape_storage(self, extents: Any) -> Self:
        """Gives the same elements another shape, innermost first."""
        return self._set(banking=reshaped(self._record.schedule.banking, extents))

    def _trace(self, what: str) -> Self:
        return self._set(traces=self._record.schedule.traces | {what})

    @directive()
    def trace_loads(self) -> Self:
        return self._trace("loads")

    @directive()
    def trace_stores(self) -> Self:
        return self._trace("stores")

    @directive()
    def trace_realizations(self) -> Self:
        return self._trace("realizations")

    @directive()
    def add_trace_tag(self, trace_tag: str) -> Self:
        return self._set(trace_tags=(*self._record.schedule.trace_tags, trace_tag))
