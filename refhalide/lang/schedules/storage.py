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
        """Lays these dimensions out in the given order, innermost first. The loops stay as they are.

        >>> g[x, y] = x + y
        >>> f[x, y] = g[x, y]
        >>> g.compute_root()
        >>> g.reorder_storage(y, x)

        Before, over [6, 2]                  After
        store g [0, 5] x [0, 1]:             store g [0, 5] x [0, 1]:
          produce g:                           produce g:
            for y in [0, 1]:                     for y in [0, 1]:
              for x in [0, 5]:                     for x in [0, 5]:
                g(...) = ...                         g(...) = ...
          consume g:                           consume g:
            produce f:                           produce f:
              for y in [0, 1]:                     for y in [0, 1]:
                for x in [0, 5]:                     for x in [0, 5]:
                  f(...) = ...                         f(...) = ...
        # g holds x: 6, y: 2, in 48 bytes    # g holds y: 2, x: 6, in 48 bytes
        """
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
        """Pads the stored extent of `dim` to a multiple of `alignment`. No more is computed.

        >>> g[x] = x
        >>> f[x] = g[x]
        >>> g.compute_root()
        >>> g.align_storage(x, 4)

        Before, over [6]               After
        store g [0, 5]:                store g [0, 5]:
          produce g:                     produce g:
            for x in [0, 5]:               for x in [0, 5]:
              g(...) = ...                   g(...) = ...
          consume g:                     consume g:
            produce f:                     produce f:
              for x in [0, 5]:               for x in [0, 5]:
                f(...) = ...                   f(...) = ...
        # g holds x: 6, in 24 bytes    # g holds x: 8, in 32 bytes
        """
        return self._store(dim, alignment=amount("alignment", alignment))

    @directive()
    def bound_storage(self, dim: Var, bound: Any) -> Self:
        """Stores exactly `bound` elements along `dim`. It is an error if more are needed.

        >>> g[x] = x
        >>> f[x] = g[x]
        >>> g.compute_root()
        >>> g.bound_storage(x, 16)

        Before, over [6]               After
        store g [0, 5]:                store g [0, 5]:
          produce g:                     produce g:
            for x in [0, 5]:               for x in [0, 5]:
              g(...) = ...                   g(...) = ...
          consume g:                     consume g:
            produce f:                     produce f:
              for x in [0, 5]:               for x in [0, 5]:
                f(...) = ...                   f(...) = ...
        # g holds x: 6, in 24 bytes    # g holds x: 16, in 64 bytes
        """
        return self._store(dim, bound=amount("bound", bound))

    @directive()
    def fold_storage(self, dim: Var, extent: Any, fold_forward: bool = True) -> Self:
        """Stores `dim` modulo `extent`, as a circular buffer. `fold_forward` says that the window moves towards higher
        coordinates.

        >>> g[x] = x
        >>> f[x] = g[x] + g[x + 1]
        >>> g.store_root().compute_at(f, x)
        >>> g.fold_storage(x, 4)

        Before, over [8]                            After
        store g [0, 8], x folded to 2:              store g [0, 8], x folded to 4:
          produce f:                                  produce f:
            for x in [-1, 7]:                           for x in [-1, 7]:
              produce g:                                  produce g:
                for x in [max(0, x + 1), x + 1]:            for x in [max(0, x + 1), x + 1]:
                  g(...) = ...                                g(...) = ...
              if 0 <= x:                                  if 0 <= x:
                consume g:                                  consume g:
                  f(...) = ...                                f(...) = ...
        # g holds x: 2, in 8 bytes                  # g holds x: 4, in 16 bytes
        """
        return self._store(dim, fold=amount("fold factor", extent), fold_forward=fold_forward)

    @directive()
    def store_in(self, memory_type: MemoryType) -> Self:
        """Chooses the kind of memory. In the replay only `Register` matters: it needs a constant size, and folds to the
        exact window.

        >>> g[x] = x
        >>> f[x] = g[x] + g[x + 2]
        >>> g.store_root().compute_at(f, x)
        >>> f.bound(x, 0, 8)
        >>> g.store_in(hl.MemoryType.Register)

        Before, over [8]                            After
        store g [0, 9], x folded to 4:              store g [0, 9], x folded to 3:
          produce f:                                  produce f:
            for x in [-2, 7]:                           for x in [-2, 7]:
              produce g:                                  produce g:
                for x in [max(0, x + 2), x + 2]:            for x in [max(0, x + 2), x + 2]:
                  g(...) = ...                                g(...) = ...
              if 0 <= x:                                  if 0 <= x:
                consume g:                                  consume g:
                  f(...) = ...                                f(...) = ...
        # g holds x: 4, in 16 bytes                 # g holds x: 3, in 12 bytes
        """
        return self._set(memory=MemoryType(memory_type))

    @directive()
    def memoize(self, eviction_key: Any = None) -> Self:
        """Computes each region once in a run, and reuses it. Nothing is kept between runs. It changes neither loops nor
        storage.
        """
        return self._set(memoized=True)

    @directive()
    def async_(self) -> Self:
        """Lets this producer run alongside its consumer. The replay runs it first, so here it changes neither loops nor
        storage.
        """
        return self._set(is_async=True)

    @directive()
    def ring_buffer(self, extent: Any) -> Self:
        """Keeps `extent` copies of hoisted storage, so that an async producer can run ahead of its consumer.

        >>> g[x] = x
        >>> f[x] = g[x]
        >>> f.split(x, xo, xi, 4)
        >>> g.compute_at(f, xo).hoist_storage_root().async_()
        >>> g.ring_buffer(2)

        Before, over [8]                                      After
        produce f:                                            produce f:
          for x.xo in [0, 1]:                                   for x.xo in [0, 1]:
            store g [min(4, 4*xo), min(7, 4*xo + 3)]:             store g [min(4, 4*xo), min(7, 4*xo + 3)]:
              produce g:                                            produce g:
                for x in [min(4, 4*xo), min(7, 4*xo + 3)]:            for x in [min(4, 4*xo), min(7, 4*xo + 3)]:
                  g(...) = ...                                          g(...) = ...
              consume g:                                            consume g:
                for x.xi in [0, 3]:                                   for x.xi in [0, 3]:
                  f(...) = ...                                          f(...) = ...
        # g holds x: 4, in 16 bytes                           # g holds x: 4, in 32 bytes
        """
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
        """Marks a Func that only copies another as a transfer to a device. There is one memory here, so it changes
        neither loops nor storage.
        """
        return self._as_copy()

    @directive()
    def copy_to_host(self) -> Self:
        """Marks a Func that only copies another as a transfer to the host. There is one memory here, so it changes
        neither loops nor storage.
        """
        return self._as_copy()

    @directive()
    def hexagon_user_dma(self) -> Self:
        """Has DMA do the copying. This is Qualcomm's directive, and Halide 21 lacks it. It changes neither loops nor
        storage.
        """
        return self._set(is_transfer=True)

    @directive(on_reuse_buffer=True)
    def partition_storage(self, kind: str = "complete", dim: Any = None, factor: int | None = None) -> Self:
        """Divides the axis `dim`, or every axis, among banks: "complete", or "block" or "cyclic" by `factor`. Halide
        lacks it.

        >>> g[x] = x
        >>> f[x] = g[x]
        >>> g.compute_root()
        >>> g.partition_storage("cyclic", x, 2)

        Before, over [6]               After
        store g [0, 5]:                store g [0, 5]:
          produce g:                     produce g:
            for x in [0, 5]:               for x in [0, 5]:
              g(...) = ...                   g(...) = ...
          consume g:                     consume g:
            produce f:                     produce f:
              for x in [0, 5]:               for x in [0, 5]:
                f(...) = ...                   f(...) = ...
        # g holds x: 6, in 24 bytes    # g holds x: 6, in 24 bytes
                                       # axis 0 in 2 cyclic banks
        """
        if not self._record.definitions:
            raise ScheduleError("it has no definition yet.")
        return self._set(banking=partitioned(self._record.schedule.banking, self._record.args, kind, dim, factor))

    @directive(on_reuse_buffer=True)
    def reshape_storage(self, extents: Any) -> Self:
        """Gives the same elements another shape, innermost first. Halide lacks it.

        >>> g[x] = x
        >>> f[x] = g[x]
        >>> g.compute_root()
        >>> g.reshape_storage([2, 3])

        Before, over [6]               After
        store g [0, 5]:                store g [0, 5]:
          produce g:                     produce g:
            for x in [0, 5]:               for x in [0, 5]:
              g(...) = ...                   g(...) = ...
          consume g:                     consume g:
            produce f:                     produce f:
              for x in [0, 5]:               for x in [0, 5]:
                f(...) = ...                   f(...) = ...
        # g holds x: 6, in 24 bytes    # g holds x: 6, in 24 bytes
                                       # shaped as [2, 3]
        """
        return self._set(banking=reshaped(self._record.schedule.banking, extents))

    def _trace(self, what: str) -> Self:
        return self._set(traces=self._record.schedule.traces | {what})

    @directive()
    def trace_loads(self) -> Self:
        """Has each load from this Func reported. It changes neither loops nor storage."""
        return self._trace("loads")

    @directive()
    def trace_stores(self) -> Self:
        """Has each store to this Func reported. It changes neither loops nor storage."""
        return self._trace("stores")

    @directive()
    def trace_realizations(self) -> Self:
        """Has the start and the end of each realization of this Func reported. It changes neither loops nor storage."""
        return self._trace("realizations")

    @directive()
    def add_trace_tag(self, trace_tag: str) -> Self:
        """Adds a line of text to this Func's trace. It changes neither loops nor storage."""
        return self._set(trace_tags=(*self._record.schedule.trace_tags, trace_tag))
