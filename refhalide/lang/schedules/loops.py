"""The directives that shape one stage's loops, shared by Func and Stage."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self, TypeVar

from refhalide.ir import expr as ir
from refhalide.ir.schedule import (
    ComputeWith,
    DeviceAPI,
    LoopAlignStrategy,
    LoopKind,
    LoopName,
    Partition,
    Prefetch,
    PrefetchBoundStrategy,
    Role,
    TailStrategy,
)
from refhalide.lang.context import fresh_name, user_line
from refhalide.lang.definitions.loop_level import LoopLevel
from refhalide.lang.expressions.coercion import index
from refhalide.lang.expressions.variables import RDom, RVar, Var, loop_name
from refhalide.lang.schedules.banking import whole_number
from refhalide.lang.schedules.directive import Scheduled, directive, fixed_expression
from refhalide.schedule import directives
from refhalide.support.errors import ScheduleError

_AUTO = TailStrategy.Auto


class LoopDirectives(Scheduled):
    def _split(self, old: LoopName, outer: LoopName, inner: LoopName, factor: Any, tail: TailStrategy) -> None:
        if not isinstance(tail, TailStrategy):
            raise TypeError(f"Expected a tail such as hl.TailStrategy.GuardWithIf, and got {tail!r}.")
        size = fixed_expression("a split factor", index("A split factor", factor))
        self._make_room(outer, inner)
        self._loops = directives.split(self._loops, old, outer, inner, size, tail, bool(self._index), user_line())

    def _mark(self, var: LoopName, kind: LoopKind, device: DeviceAPI | None = None) -> Self:
        self._loops = directives.set_kind(self._record.symbol, self._loops, var, kind, user_line(), device)
        return self

    def _split_off(self, var: Any, factor: Any, tail: TailStrategy) -> LoopName:
        """The loop of `factor` iterations that `vectorize(x, 4)` and its kind make, or the whole loop without one."""
        name = loop_name(var)
        if factor is None:
            return name
        inner = self._hidden_name(name.is_rvar)
        self._split(name, name, inner, factor, tail)
        self._loops = directives.hidden(self._loops, inner)
        return inner

    def _hidden_name(self, is_rvar: bool) -> LoopName:
        """The user may have a variable with the name that comes next."""
        while True:
            name = fresh_name("r" if is_rvar else "v")
            if name not in self._record.args and not any(loop.is_called(name) for loop in self._loops.loops):
                return LoopName(name, is_rvar)

    def _make_room(self, *names: LoopName) -> None:
        """A hidden loop gives up its name to a loop of the user's."""
        for name in names:
            for loop in [each for each in self._loops.loops if each.is_hidden and each.is_called(name.name)]:
                is_rvar = loop.role is not Role.PURE
                new = self._hidden_name(is_rvar)
                self._loops = directives.hidden(directives.rename(self._loops, LoopName(name.name, is_rvar), new), new)

    def _tile(self, args: Sequence[Any], tail: TailStrategy) -> tuple[list[LoopName], list[LoopName]]:
        """Takes the old variables, the outer ones if they are renamed, the inner ones and the factors, in a row."""
        flat = [item for arg in args for item in (arg if isinstance(arg, list | tuple) else [arg])]
        names = [loop_name(item) for item in flat if isinstance(item, Var | RVar | RDom)]
        factors = flat[len(names) :]
        count = len(factors)
        if not count or len(names) not in (2 * count, 3 * count):
            raise TypeError(
                "A tiling takes the old variables, optionally outer ones, inner ones, and a factor for each."
            )
        outers, inners = names[-2 * count : -count], names[-count:]
        for old, outer, inner, factor in zip(names, outers, inners, factors, strict=False):
            self._split(old, outer, inner, factor, tail)
        self._loops = directives.reorder(self._record.symbol, self._loops, [*inners, *outers])
        return outers, inners

    @directive()
    def split(self, old: Any, outer: Any, inner: Any, factor: Any, tail: TailStrategy = _AUTO) -> Self:
        """Replaces the loop `old` by `outer`, around an `inner` of `factor` iterations. `tail` says what to do when
        `factor` does not divide the extent.

        >>> f[x, y] = x + y
        >>> f.split(x, xo, xi, 4)

        Before                After
        produce f:            produce f:
          for y:                for y:
            for x:                for x.xo:
              f(...) = ...          for x.xi in [0, 3]:
                                      f(...) = ...

        """
        self._split(loop_name(old), loop_name(outer), loop_name(inner), factor, tail)
        return self

    @directive(keywords="x y previous xo yo outers xi yi inners xfactor yfactor factors")
    def tile(self, *args: Any, tail: TailStrategy = _AUTO) -> Self:
        """Splits several loops, and moves all the inner loops inside all the outer ones.

        It takes the old variables, outer ones if they are to be renamed, inner ones, and a factor for each.

        >>> f[x, y] = x + y
        >>> f.tile(x, y, xo, yo, xi, yi, 4, 2)

        Before                After
        produce f:            produce f:
          for y:                for y.yo:
            for x:                for x.xo:
              f(...) = ...          for y.yi in [0, 1]:
                                      for x.xi in [0, 3]:
                                        f(...) = ...

        """
        self._tile(*split_trailing(args, tail))
        return self

    @directive()
    def fuse(self, inner: Any, outer: Any, fused: Any) -> Self:
        """Replaces two loops by one, in which `inner` varies fastest.

        >>> f[x, y] = x + y
        >>> f.fuse(x, y, xy)

        Before                After
        produce f:            produce f:
          for y:                for x.xy:
            for x:                f(...) = ...
              f(...) = ...

        """
        self._make_room(loop_name(fused))
        self._loops = directives.fuse(self._record.symbol, self._loops, *map(loop_name, (inner, outer, fused)))
        return self

    @directive()
    def reorder(self, *vars: Any) -> Self:
        """Puts these loops in the given order, innermost first. Other loops keep their places.

        >>> f[x, y] = x + y
        >>> f.reorder(y, x)

        Before                After
        produce f:            produce f:
          for y:                for x:
            for x:                for y:
              f(...) = ...          f(...) = ...

        """
        order = vars[0] if len(vars) == 1 and isinstance(vars[0], list | tuple) else vars
        self._loops = directives.reorder(self._record.symbol, self._loops, [loop_name(var) for var in order])
        return self

    @directive()
    def rename(self, old_name: Any, new_name: Any) -> Self:
        """Gives a loop another name.

        >>> f[x] = x
        >>> f.rename(x, u)

        Before              After
        produce f:          produce f:
          for x:              for x.u:
            f(...) = ...        f(...) = ...

        """
        self._make_room(loop_name(new_name))
        self._loops = directives.rename(self._loops, loop_name(old_name), loop_name(new_name))
        return self

    @directive()
    def serial(self, var: Any) -> Self:
        """Runs the iterations of a loop one after another, as they do at first.

        >>> f[x] = x
        >>> f.parallel(x)
        >>> f.serial(x)

        Before              After
        produce f:          produce f:
          parallel x:         for x:
            f(...) = ...        f(...) = ...

        """
        return self._mark(loop_name(var), LoopKind.SERIAL)

    @directive()
    def unroll(self, var: Any, factor: Any = None, tail: TailStrategy = _AUTO) -> Self:
        """Unrolls a loop of constant extent. With a `factor`, it splits the loop and unrolls the inner part.

        >>> f[x] = x
        >>> f.unroll(x, 2)

        Before              After
        produce f:          produce f:
          for x:              for x.x:
            f(...) = ...        unrolled x.v in [0, 1]:
                                  f(...) = ...

        """
        return self._mark(self._split_off(var, factor, tail), LoopKind.UNROLLED)

    @directive()
    def vectorize(self, var: Any, factor: Any = None, tail: TailStrategy = _AUTO) -> Self:
        """Runs a loop of constant extent as the lanes of a vector. With a `factor`, it splits the loop and vectorizes
        the inner part.

        >>> f[x] = x
        >>> f.vectorize(x, 4)

        Before              After
        produce f:          produce f:
          for x:              for x.x:
            f(...) = ...        vectorized x.v in [0, 3]:
                                  f(...) = ...

        """
        return self._mark(self._split_off(var, factor, tail), LoopKind.VECTORIZED)

    @directive()
    def parallel(self, var: Any, task_size: Any = None, tail: TailStrategy = _AUTO) -> Self:
        """Lets the iterations of a loop run at the same time. With a `task_size`, it splits the loop, and each task
        runs that many.

        >>> f[x, y] = x + y
        >>> f.parallel(y)

        Before                After
        produce f:            produce f:
          for y:                parallel y:
            for x:                for x:
              f(...) = ...          f(...) = ...

        """
        self._split_off(var, task_size, tail)
        return self._mark(loop_name(var), LoopKind.PARALLEL)

    def _change_loops(self, vars: Sequence[LoopName], **changes: Any) -> Self:
        for var in vars:
            position = directives.find_loop(self._loops, var)
            self._loops = directives.with_loops(self._loops, position, replace(self._loops.loops[position], **changes))
        return self

    @directive()
    def partition(self, var: Any, partition_policy: Partition) -> Self:
        """Says whether Halide may peel the edges off the loop `var`. The replay never does, so it changes neither loops
        nor storage.
        """
        return self._change_loops([loop_name(var)], partition=partition_policy)

    @directive()
    def never_partition(self, vars: Sequence[Any]) -> Self:
        """Gives these loops `Partition.Never`. It changes neither loops nor storage."""
        return self._change_loops([loop_name(var) for var in vars], partition=Partition.Never)

    @directive()
    def always_partition(self, vars: Sequence[Any]) -> Self:
        """Gives these loops `Partition.Always`. In the replay it changes neither loops nor storage."""
        return self._change_loops([loop_name(var) for var in vars], partition=Partition.Always)

    @directive()
    def never_partition_all(self) -> Self:
        """Gives every loop of this stage `Partition.Never`. It changes neither loops nor storage."""
        return self._change_loops([LoopName(loop.name, False) for loop in self._loops.loops], partition=Partition.Never)

    @directive()
    def always_partition_all(self) -> Self:
        """Gives every loop of this stage `Partition.Always`. The replay partitions no loop, so it changes neither loops
        nor storage.
        """
        return self._change_loops(
            [LoopName(loop.name, False) for loop in self._loops.loops], partition=Partition.Always
        )

    @directive()
    def allow_race_conditions(self) -> Self:
        """Permits a later `parallel` or `vectorize` of an RVar whose iterations may conflict. It changes neither loops
        nor storage.
        """
        self._loops = replace(self._loops, allow_races=True)
        return self

    @directive()
    def atomic(self, override_associativity_test: bool = False) -> Self:
        """Makes each store of an associative update indivisible, so that its RVars may be parallel or vectorized.
        `override_associativity_test` takes associativity on trust. It changes neither loops nor storage.
        """
        self._loops = replace(self._loops, atomic=True, trusted_associative=override_associativity_test)
        return self

    @directive(keywords="func image at var from")
    def prefetch(
        self, target: Any, at: Any, *rest: Any, offset: Any = None, strategy: PrefetchBoundStrategy | None = None
    ) -> Self:
        """`prefetch(target, at, start, offset, strategy)`: in the loop `at`, fetches what will be read of `target` when
        the loop `start` is `offset` further on.

        Qualcomm's short form leaves `start` out, and means `at`.

        >>> g[x] = x
        >>> f[x] = g[x]
        >>> g.compute_root()
        >>> f.prefetch(g, x, x, 2, hl.PrefetchBoundStrategy.NonFaulting)

        Before, over [8]               After
        store g [0, 7]:                store g [0, 7]:
          produce g:                     produce g:
            for x in [0, 7]:               for x in [0, 7]:
              g(...) = ...                   g(...) = ...
          consume g:                     consume g:
            produce f:                     produce f:
              for x in [0, 7]:               for x in [0, 7]:
                f(...) = ...                   prefetch g [x + 2, x + 2]
        # g holds x: 8, in 32 bytes            f(...) = ...
                                       # g holds x: 8, in 32 bytes
        """
        has_start = rest and isinstance(rest[0], Var | RVar | RDom)
        start, *more = rest if has_start else (at, *rest)
        if len(more) > 2:
            raise TypeError("prefetch takes a target, one or two loops, an offset and a strategy.")
        by_position = dict(zip(("offset", "strategy"), more, strict=False))
        distance = index("A prefetch offset", by_position.get("offset", 1 if offset is None else offset))
        how = PrefetchBoundStrategy(by_position.get("strategy", strategy or PrefetchBoundStrategy.GuardWithIf))
        request = Prefetch(symbol_of(target), loop_name(at).name, loop_name(start).name, distance, how, user_line())
        self._loops = replace(self._loops, prefetches=(*self._loops.prefetches, request))
        return self

    @directive()
    def pipeline(self, var: Any, ii: int = 1) -> Self:
        """Asks hardware to start an iteration of `var` every `ii` cycles. It changes no value, and Halide lacks it.

        >>> f[x] = x
        >>> f.pipeline(x, 2)

        Before, over [8]      After
        produce f:            produce f:
          for x in [0, 7]:      for x in [0, 7], pipelined at interval 2:
            f(...) = ...          f(...) = ...
        """
        if self._loops.loops[directives.find_loop(self._loops, loop_name(var))].kind is not LoopKind.SERIAL:
            raise ScheduleError(f"only a serial loop can be pipelined, and {loop_name(var)} is not one.")
        return self._change_loops([loop_name(var)], interval=whole_number("the interval", ii))

    @directive(keywords="loop_level stage var")
    def compute_with(self, stage: Any, var: Any = None, align: Any = LoopAlignStrategy.Auto) -> Self:
        """Shares the loops of `stage`, from the outermost in to `var`. `align` says how their ranges line up.

        >>> g[x] = x
        >>> h[x] = -x
        >>> f[x] = g[x] + h[x]
        >>> g.compute_root()
        >>> h.compute_root()
        >>> h.compute_with(g, x)

        Before                  After
        produce g:              produce g:
          for x:                  produce h:
            g(...) = ...            for x:
        consume g:                    g(...) = ...
          produce h:                  h(...) = ...
            for x:              consume g:
              h(...) = ...        consume h:
          consume h:                produce f:
            produce f:                for x:
              for x:                    f(...) = ...
                f(...) = ...

        """
        if isinstance(stage, LoopLevel):
            level = stage._level
            # With a LoopLevel there is no `var`, so the alignment comes second.
            align = align if var is None else var
        else:
            level = LoopLevel(stage, var, stage._index or 0)._level
        if level is None or level.func in (None, self._record.symbol):
            raise ScheduleError("it needs a loop of another Func.")
        if self._branch or self._loops.specializations:
            raise ScheduleError("a stage with specializations cannot be computed with another.")
        # As in Halide, one strategy aligns only the innermost shared loop.
        is_one = isinstance(align, LoopAlignStrategy)
        pairs = [(level.var, align)] if is_one else [(loop_name(v).name, a) for v, a in align]
        self._loops = replace(self._loops, compute_with=ComputeWith(level, tuple(pairs)))
        return self


def symbol_of(handle: Any) -> ir.FuncSymbol | ir.ImageSymbol:
    symbol = handle._record.symbol if hasattr(handle, "_record") else getattr(handle, "_symbol", None)
    if not isinstance(symbol, ir.FuncSymbol | ir.ImageSymbol):
        raise TypeError(f"Expected a Func or an image that the pipeline reads, and got {type(handle).__name__}.")
    return symbol


Option = TypeVar("Option")


def split_trailing(args: Sequence[Any], default: Option) -> tuple[Sequence[Any], Option]:
    return (args[:-1], args[-1]) if args and isinstance(args[-1], type(default)) else (args, default)
