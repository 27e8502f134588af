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
        self._loops = directives.split(self._loops, old, outer, inner, size, tail, bool(self._index), user_line())

    def _mark(self, var: LoopName, kind: LoopKind, device: DeviceAPI | None = None) -> Self:
        self._loops = directives.set_kind(self._record.symbol, self._loops, var, kind, user_line(), device)
        return self

    def _split_off(self, var: Any, factor: Any, tail: TailStrategy) -> LoopName:
        """The loop of `factor` iterations that `vectorize(x, 4)` and its kind make, or the whole loop without one."""
        name = loop_name(var)
        if factor is None:
            return name
        letter = "r" if name.is_rvar else "v"
        inner = LoopName(fresh_name(letter), name.is_rvar)
        # The user may have a variable with the name that comes next.
        while any(loop.is_called(inner.name) for loop in self._loops.loops):
            inner = LoopName(fresh_name(letter), name.is_rvar)
        self._split(name, name, inner, factor, tail)
        return inner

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
        self._split(loop_name(old), loop_name(outer), loop_name(inner), factor, tail)
        return self

    @directive(keywords="x y previous xo yo outers xi yi inners xfactor yfactor factors")
    def tile(self, *args: Any, tail: TailStrategy = _AUTO) -> Self:
        self._tile(*split_trailing(args, tail))
        return self

    @directive()
    def fuse(self, inner: Any, outer: Any, fused: Any) -> Self:
        self._loops = directives.fuse(self._record.symbol, self._loops, *map(loop_name, (inner, outer, fused)))
        return self

    @directive()
    def reorder(self, *vars: Any) -> Self:
        order = vars[0] if len(vars) == 1 and isinstance(vars[0], list | tuple) else vars
        self._loops = directives.reorder(self._record.symbol, self._loops, [loop_name(var) for var in order])
        return self

    @directive()
    def rename(self, old_name: Any, new_name: Any) -> Self:
        self._loops = directives.rename(self._loops, loop_name(old_name), loop_name(new_name))
        return self

    @directive()
    def serial(self, var: Any) -> Self:
        return self._mark(loop_name(var), LoopKind.SERIAL)

    @directive()
    def unroll(self, var: Any, factor: Any = None, tail: TailStrategy = _AUTO) -> Self:
        return self._mark(self._split_off(var, factor, tail), LoopKind.UNROLLED)

    @directive()
    def vectorize(self, var: Any, factor: Any = None, tail: TailStrategy = _AUTO) -> Self:
        return self._mark(self._split_off(var, factor, tail), LoopKind.VECTORIZED)

    @directive()
    def parallel(self, var: Any, task_size: Any = None, tail: TailStrategy = _AUTO) -> Self:
        self._split_off(var, task_size, tail)
        return self._mark(loop_name(var), LoopKind.PARALLEL)

    def _change_loops(self, vars: Sequence[LoopName], **changes: Any) -> Self:
        for var in vars:
            position = directives.find_loop(self._loops, var)
            self._loops = directives.with_loops(self._loops, position, replace(self._loops.loops[position], **changes))
        return self

    @directive()
    def partition(self, var: Any, partition_policy: Partition) -> Self:
        return self._change_loops([loop_name(var)], partition=partition_policy)

    @directive()
    def never_partition(self, vars: Sequence[Any]) -> Self:
        return self._change_loops([loop_name(var) for var in vars], partition=Partition.Never)

    @directive()
    def always_partition(self, vars: Sequence[Any]) -> Self:
        return self._change_loops([loop_name(var) for var in vars], partition=Partition.Always)

    @directive()
    def never_partition_all(self) -> Self:
        return self._change_loops([LoopName(loop.name, False) for loop in self._loops.loops], partition=Partition.Never)

    @directive()
    def always_partition_all(self) -> Self:
        return self._change_loops(
            [LoopName(loop.name, False) for loop in self._loops.loops], partition=Partition.Always
        )

    @directive()
    def allow_race_conditions(self) -> Self:
        self._loops = replace(self._loops, allow_races=True)
        return self

    @directive()
    def atomic(self, override_associativity_test: bool = False) -> Self:
        self._loops = replace(self._loops, atomic=True, trusted_associative=override_associativity_test)
        return self

    @directive(keywords="func image at var from")
    def prefetch(
        self, target: Any, at: Any, *rest: Any, offset: Any = None, strategy: PrefetchBoundStrategy | None = None
    ) -> Self:
        """`prefetch(target, at, start, offset, strategy)`: in the loop `at`, fetches what will be read of `target`
        when the loop `start` is `offset` further on. Qualcomm's short form leaves `start` out, and means `at`."""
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
        """Asks for an iteration of `var` to start every `ii` cycles. It changes no value."""
        if self._loops.loops[directives.find_loop(self._loops, loop_name(var))].kind is not LoopKind.SERIAL:
            raise ScheduleError(f"only a serial loop can be pipelined, and {loop_name(var)} is not one.")
        return self._change_loops([loop_name(var)], interval=whole_number("the interval", ii))

    @directive(keywords="loop_level stage var")
    def compute_with(self, stage: Any, var: Any = None, align: Any = LoopAlignStrategy.Auto) -> Self:
        """Shares the loops of `stage`, from the outermost in to `var`."""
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
