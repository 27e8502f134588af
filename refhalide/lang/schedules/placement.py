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
        """In each iteration of the loop `var` of the consumer `f`, computes what that iteration needs. It also takes a
        LoopLevel.

        >>> g[x, y] = x + y
        >>> f[x, y] = g[x, y] + g[x + 1, y]
        >>> g.compute_at(f, y)

        Before                After
        produce f:            produce f:
          for y:                for y:
            for x:                produce g:
              f(...) = ...          for x:
                                      g(...) = ...
                                  consume g:
                                    for x:
                                      f(...) = ...

        """
        return self._place("compute", f, var)

    @directive()
    def compute_root(self) -> Self:
        """Computes all that is needed of this Func once, before its consumers.

        >>> g[x] = x
        >>> f[x] = g[x] + g[x + 1]
        >>> g.compute_root()

        Before              After
        produce f:          produce g:
          for x:              for x:
            f(...) = ...        g(...) = ...
                            consume g:
                              produce f:
                                for x:
                                  f(...) = ...

        """
        return self._place("compute", LoopLevel.root())

    @directive()
    def compute_inline(self) -> Self:
        """Puts this Func's value in the place of each call to it, as is done at first.

        >>> g[x] = x
        >>> f[x] = g[x] + g[x + 1]
        >>> g.compute_root()
        >>> g.compute_inline()

        Before                After
        produce g:            produce f:
          for x:                for x:
            g(...) = ...          f(...) = ...
        consume g:
          produce f:
            for x:
              f(...) = ...

        """
        return self._place("compute", LoopLevel.inlined())

    @directive(keywords=_LEVEL_KEYWORDS)
    def store_at(self, f: Any, var: Any = None) -> Self:
        """Allocates in the loop `var` of `f`, or at a LoopLevel, so that the iterations inside can reuse what is
        already computed.

        >>> g[x, y] = x + y
        >>> f[x, y] = g[x, y] + g[x + 1, y]
        >>> g.compute_at(f, x)
        >>> g.store_at(f, y)

        Before                    After
        produce f:                produce f:
          for y:                    for y:
            for x:                    store g:
              produce g:                for x:
                for x:                    produce g:
                  g(...) = ...              for x:
              consume g:                      g(...) = ...
                f(...) = ...              consume g:
                                            f(...) = ...

        """
        return self._place("store", f, var)

    @directive()
    def store_root(self) -> Self:
        """Allocates outside all loops, so that later iterations can reuse what earlier ones computed.

        >>> g[x] = x
        >>> f[x] = g[x] + g[x + 1]
        >>> g.compute_at(f, x)
        >>> g.store_root()

        Before                  After
        produce f:              store g:
          for x:                  produce f:
            produce g:              for x:
              for x:                  produce g:
                g(...) = ...            for x:
            consume g:                    g(...) = ...
              f(...) = ...            consume g:
                                        f(...) = ...

        """
        return self._place("store", LoopLevel.root())

    @directive(keywords=_LEVEL_KEYWORDS)
    def hoist_storage(self, f: Any, var: Any = None) -> Self:
        """Has Halide move the allocation out to the loop `var` of `f`, or to a LoopLevel, with no reuse of values. The
        replay checks the level and still allocates afresh, so here it changes neither loops nor storage.
        """
        return self._place("hoist", f, var)

    @directive()
    def hoist_storage_root(self) -> Self:
        """As `hoist_storage`, outside all loops. In the replay it changes neither loops nor storage."""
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
        """Computes exactly `extent` points from `min` in the dimension `var`. It is an error if more are needed.

        >>> g[x] = x
        >>> f[x] = g[x]
        >>> g.compute_root()
        >>> g.bound(x, 0, 16)

        Before, over [6]               After
        store g [0, 5]:                store g [0, 15]:
          produce g:                     produce g:
            for x in [0, 5]:               for x in [0, 15]:
              g(...) = ...                   g(...) = ...
          consume g:                     consume g:
            produce f:                     produce f:
              for x in [0, 5]:               for x in [0, 5]:
                f(...) = ...                   f(...) = ...
        # g holds x: 6, in 24 bytes    # g holds x: 16, in 64 bytes
        """
        return self._constrain(var, min=min, extent=extent)

    @directive()
    def bound_extent(self, var: Var, extent: Any) -> Self:
        """Computes exactly `extent` points in the dimension `var`, from the first that is needed.

        >>> g[x] = x
        >>> f[x] = g[x]
        >>> g.compute_root()
        >>> g.bound_extent(x, 16)

        Before, over [6]               After
        store g [0, 5]:                store g [0, 15]:
          produce g:                     produce g:
            for x in [0, 5]:               for x in [0, 15]:
              g(...) = ...                   g(...) = ...
          consume g:                     consume g:
            produce f:                     produce f:
              for x in [0, 5]:               for x in [0, 5]:
                f(...) = ...                   f(...) = ...
        # g holds x: 6, in 24 bytes    # g holds x: 16, in 64 bytes
        """
        return self._constrain(var, extent=extent)

    @directive()
    def align_bounds(self, var: Var, modulus: Any, remainder: Any = 0) -> Self:
        """Widens the computed region in `var`, so that it starts at `remainder` modulo `modulus`, and its extent is a
        multiple of `modulus`.

        >>> g[x] = x
        >>> f[x] = g[x]
        >>> g.compute_root()
        >>> g.align_bounds(x, 4, 1)

        Before, over [6]               After
        store g [0, 5]:                store g [-3, 8]:
          produce g:                     produce g:
            for x in [0, 5]:               for x in [-3, 8]:
              g(...) = ...                   g(...) = ...
          consume g:                     consume g:
            produce f:                     produce f:
              for x in [0, 5]:               for x in [0, 5]:
                f(...) = ...                   f(...) = ...
        # g holds x: 6, in 24 bytes    # g holds x: 12, in 48 bytes
        """
        return self._constrain(var, modulus=modulus, remainder=remainder)

    @directive()
    def align_extent(self, var: Var, modulus: Any) -> Self:
        """Rounds the computed extent in `var` up to a multiple of `modulus`, and leaves the min.

        >>> g[x] = x
        >>> f[x] = g[x]
        >>> g.compute_root()
        >>> g.align_extent(x, 4)

        Before, over [6]               After
        store g [0, 5]:                store g [0, 7]:
          produce g:                     produce g:
            for x in [0, 5]:               for x in [0, 7]:
              g(...) = ...                   g(...) = ...
          consume g:                     consume g:
            produce f:                     produce f:
              for x in [0, 5]:               for x in [0, 5]:
                f(...) = ...                   f(...) = ...
        # g holds x: 6, in 24 bytes    # g holds x: 8, in 32 bytes
        """
        return self._constrain(var, modulus=modulus)

    @directive()
    def set_estimate(self, var: Var, min: Any, extent: Any) -> Self:
        """Tells an autoscheduler the likely region of an output in `var`. It changes neither loops nor storage."""
        return self._set(estimates=(*self._record.schedule.estimates, self._bound(var, min=min, extent=extent)))

    @directive()
    def set_estimates(self, estimates: Any) -> Self:
        """As `set_estimate`, with a (min, extent) for every dimension. It changes neither loops nor storage."""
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
