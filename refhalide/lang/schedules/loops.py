"""The directives that shape one stage's loops, shared by Func and Stage."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

from refhalide.ir import expr as ir
from refhalide.ir.printing import show
from refhalide.ir.schedule import (
    OUTERMOST,
    ComputeWith,
    DeviceAPI,
    Directive,
    LoopAlignStrategy,
    LoopKind,
    LoopName,
    Partition,
    Prefetch,
    PrefetchBoundStrategy,
    Reuse,
    Specialization,
    StageName,
    StageSchedule,
    TailStrategy,
)
from refhalide.ir.types import BOOL
from refhalide.lang.context import fresh_name, user_line
from refhalide.lang.definitions.loop_level import LoopLevel
from refhalide.lang.definitions.record import FuncRecord
from refhalide.lang.expressions.coercion import boolean, index
from refhalide.lang.expressions.variables import RDom, RVar, Var, loop_name
from refhalide.lang.handles import handle_of
from refhalide.lang.schedules.banking import whole_number
from refhalide.lang.schedules.directive import plain_call
from refhalide.schedule import directives
from refhalide.support.errors import ScheduleError

if TYPE_CHECKING:
    from refhalide.lang.functions.func import Func
    from refhalide.lang.functions.stage import Stage

Method = TypeVar("Method", bound=Callable[..., Any])
_AUTO, _GPU = TailStrategy.Auto, DeviceAPI.Default_GPU


def directive(method: Method) -> Method:
    """Logs a scheduling call, and words its refusal. A refused call leaves the schedule as it was."""

    @functools.wraps(method)
    def call(self: "LoopDirectives", *args: Any, **kwargs: Any) -> Any:
        record, source = self._record, user_line()
        before = record.schedule
        args, kwargs = plain_call(method.__name__, args, kwargs)
        try:
            if before.is_reuse_buffer and method.__name__ not in ("partition_storage", "reshape_storage"):
                raise ScheduleError("it is a reuse buffer, which takes only partition_storage and reshape_storage.")
            result = method(self, *args, **kwargs)
        except ScheduleError as error:
            record.schedule = before
            raise ScheduleError(f"{self._title()}.{method.__name__} is refused: {error.message}", source) from None
        made = result._record.symbol if result is not None and result._record is not record else None
        branch = self._name_as_data().branch
        record.record(Directive(method.__name__, record.symbol, self._index, branch, args, kwargs, source, made))
        return result

    return cast(Method, call)


def fixed_expression(what: str, node: ir.Node) -> ir.Node:
    for part in ir.postorder([node]):
        if isinstance(part, ir.Var | ir.ReductionVar | ir.Call):
            raise ScheduleError(f"{what} may depend on Params and buffer sizes, but not on {show(part)}.")
    return node


class LoopDirectives:
    _record: FuncRecord
    _index: int | None = None
    _branch: tuple[int, ...] = ()

    def _name_as_data(self) -> StageName:
        index = self._index or 0
        conditions = []
        schedule: Any = self._record.schedule.stages[index] if self._branch else None
        for position in self._branch:
            conditions.append(schedule.specializations[position].condition)
            schedule = schedule.specializations[position].schedule
        return StageName(self._record.symbol, index, tuple(conditions))

    def _title(self) -> str:
        return self._record.symbol.label + (f".update({self._index - 1})" if self._index else "")

    @property
    def _loops(self) -> StageSchedule:
        if not self._record.definitions:
            raise ScheduleError("it has no definition yet.")
        schedule = self._record.schedule.stages[self._index or 0]
        for choice in self._branch:
            schedule = schedule.specializations[choice].schedule or schedule
        return schedule

    @_loops.setter
    def _loops(self, changed: StageSchedule) -> None:
        def rebuilt(schedule: StageSchedule | None, branch: tuple[int, ...]) -> StageSchedule:
            if not branch or schedule is None:
                return replace(changed, touched=True)
            choices = list(schedule.specializations)
            choices[branch[0]] = replace(choices[branch[0]], schedule=rebuilt(choices[branch[0]].schedule, branch[1:]))
            return replace(schedule, specializations=tuple(choices))

        stages = list(self._record.schedule.stages)
        stages[self._index or 0] = rebuilt(stages[self._index or 0], self._branch)
        self._record.schedule = replace(self._record.schedule, stages=tuple(stages))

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

    @directive
    def split(self, old: Any, outer: Any, inner: Any, factor: Any, tail: TailStrategy = _AUTO) -> Self:
        self._split(loop_name(old), loop_name(outer), loop_name(inner), factor, tail)
        return self

    @directive
    def tile(self, *args: Any, tail: TailStrategy = _AUTO) -> Self:
        self._tile(*_trailing(args, tail))
        return self

    @directive
    def fuse(self, inner: Any, outer: Any, fused: Any) -> Self:
        self._loops = directives.fuse(self._record.symbol, self._loops, *map(loop_name, (inner, outer, fused)))
        return self

    @directive
    def reorder(self, *vars: Any) -> Self:
        order = vars[0] if len(vars) == 1 and isinstance(vars[0], list | tuple) else vars
        self._loops = directives.reorder(self._record.symbol, self._loops, [loop_name(var) for var in order])
        return self

    @directive
    def rename(self, old_name: Any, new_name: Any) -> Self:
        self._loops = directives.rename(self._loops, loop_name(old_name), loop_name(new_name))
        return self

    @directive
    def serial(self, var: Any) -> Self:
        return self._mark(loop_name(var), LoopKind.SERIAL)

    @directive
    def unroll(self, var: Any, factor: Any = None, tail: TailStrategy = _AUTO) -> Self:
        return self._mark(self._split_off(var, factor, tail), LoopKind.UNROLLED)

    @directive
    def vectorize(self, var: Any, factor: Any = None, tail: TailStrategy = _AUTO) -> Self:
        return self._mark(self._split_off(var, factor, tail), LoopKind.VECTORIZED)

    @directive
    def parallel(self, var: Any, task_size: Any = None, tail: TailStrategy = _AUTO) -> Self:
        self._split_off(var, task_size, tail)
        return self._mark(loop_name(var), LoopKind.PARALLEL)

    def _amend(self, vars: Sequence[LoopName], **changes: Any) -> Self:
        for var in vars:
            position = directives.find_loop(self._loops, var)
            self._loops = directives.with_loops(self._loops, position, replace(self._loops.loops[position], **changes))
        return self

    @directive
    def partition(self, var: Any, partition_policy: Partition) -> Self:
        return self._amend([loop_name(var)], partition=partition_policy)

    @directive
    def never_partition(self, vars: Sequence[Any]) -> Self:
        return self._amend([loop_name(var) for var in vars], partition=Partition.Never)

    @directive
    def always_partition(self, vars: Sequence[Any]) -> Self:
        return self._amend([loop_name(var) for var in vars], partition=Partition.Always)

    @directive
    def never_partition_all(self) -> Self:
        return self._amend([LoopName(loop.name, False) for loop in self._loops.loops], partition=Partition.Never)

    @directive
    def always_partition_all(self) -> Self:
        return self._amend([LoopName(loop.name, False) for loop in self._loops.loops], partition=Partition.Always)

    @directive
    def hexagon(self, x: Any = None) -> Self:
        return self._amend([LoopName(OUTERMOST, False) if x is None else loop_name(x)], device=DeviceAPI.Hexagon)

    def _on_gpu(self, device: DeviceAPI, **loops: Sequence[LoopName]) -> Self:
        for kind, names in loops.items():
            for name in names:
                self._mark(name, LoopKind(kind), device)
        return self

    @directive
    def gpu_blocks(self, *args: Any, device_api: DeviceAPI = _GPU) -> Self:
        vars, device = _trailing(args, device_api)
        return self._on_gpu(device, gpu_block=[loop_name(var) for var in vars])

    @directive
    def gpu_threads(self, *args: Any, device_api: DeviceAPI = _GPU) -> Self:
        vars, device = _trailing(args, device_api)
        return self._on_gpu(device, gpu_thread=[loop_name(var) for var in vars])

    @directive
    def gpu_lanes(self, thread_x: Any, device_api: DeviceAPI = _GPU) -> Self:
        return self._on_gpu(device_api, gpu_lane=[loop_name(thread_x)])

    @directive
    def gpu(self, *args: Any, device_api: DeviceAPI = _GPU) -> Self:
        vars, device = _trailing(args, device_api)
        names = [loop_name(var) for var in vars]
        return self._on_gpu(device, gpu_block=names[: len(names) // 2], gpu_thread=names[len(names) // 2 :])

    @directive
    def gpu_tile(self, *args: Any, tail: TailStrategy = _AUTO, device_api: DeviceAPI = _GPU) -> Self:
        rest, device = _trailing(args, device_api)
        blocks, threads = self._tile(*_trailing(rest, tail))
        return self._on_gpu(device, gpu_block=blocks, gpu_thread=threads)

    @directive
    def gpu_single_thread(self, device_api: DeviceAPI = _GPU) -> Self:
        thread, block = (self._split_off(Var.outermost(), 1, _AUTO) for _ in range(2))
        return self._on_gpu(device_api, gpu_block=[block], gpu_thread=[thread])

    @directive
    def allow_race_conditions(self) -> Self:
        self._loops = replace(self._loops, allow_races=True)
        return self

    @directive
    def atomic(self, override_associativity_test: bool = False) -> Self:
        self._loops = replace(self._loops, atomic=True, trusted_associative=override_associativity_test)
        return self

    @directive
    def prefetch(
        self, target: Any, at: Any, *rest: Any, offset: Any = None, strategy: PrefetchBoundStrategy | None = None
    ) -> Self:
        """`prefetch(target, at, start, offset, strategy)`: in the loop `at`, fetches what will be read of `target`
        when the loop `start` is `offset` further on. Qualcomm's short form leaves `start` out, and means `at`."""
        start, *more = with_start(at, rest)
        if len(more) > 2:
            raise TypeError("prefetch takes a target, one or two loops, an offset and a strategy.")
        offset = more[0] if more else 1 if offset is None else offset
        how = PrefetchBoundStrategy(more[1] if len(more) > 1 else strategy or PrefetchBoundStrategy.GuardWithIf)
        distance = index("A prefetch offset", offset)
        request = Prefetch(_symbol_of(target), loop_name(at).name, loop_name(start).name, distance, how, user_line())
        self._loops = replace(self._loops, prefetches=(*self._loops.prefetches, request))
        return self

    @directive
    def reuse_at(self, source: Any, var: Any, name: str = "") -> "Func":
        """Keeps the window of `source` that moves with the loop `var` in a buffer that shifts, and returns that."""
        from refhalide.lang.schedules.wrappers import reuse_buffer

        loop = self._loops.loops[directives.find_loop(self._loops, loop_name(var))]
        target = _symbol_of(source)
        is_buffer = isinstance(target, ir.FuncSymbol) and handle_of(target).schedule.is_reuse_buffer
        if is_buffer and target not in [each.buffer for each in self._loops.reuses]:
            raise ScheduleError(f"{target.label} is the buffer of another stage.")
        if target in [each.target for each in self._loops.reuses]:
            raise ScheduleError(f"it already reuses {target.label}. Pass the buffer that the first call returned.")
        buffer = reuse_buffer(source, name or f"{target.label}_along_{loop_name(var).name}".replace("$", "_"))
        reuse = Reuse(target, loop.name.rpartition(".")[2], buffer._record.symbol, user_line())
        self._loops = replace(self._loops, reuses=(*self._loops.reuses, reuse))
        return buffer

    @directive
    def pipeline(self, var: Any, ii: int = 1) -> Self:
        """Asks for an iteration of `var` to start every `ii` cycles. It changes no value."""
        if self._loops.loops[directives.find_loop(self._loops, loop_name(var))].kind is not LoopKind.SERIAL:
            raise ScheduleError(f"only a serial loop can be pipelined, and {loop_name(var)} is not one.")
        return self._amend([loop_name(var)], interval=whole_number("the interval", ii))

    @directive
    def compute_with(self, stage: Any, var: Any = None, align: Any = LoopAlignStrategy.Auto) -> Self:
        """Shares the loops of `stage`, from the outermost in to `var`."""
        if isinstance(stage, LoopLevel):
            level, align = stage._level, align if var is None else var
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

    @directive
    def specialize(self, condition: Any) -> "Stage":
        """A copy of the schedule as it stands, used when `condition` holds."""
        from refhalide.lang.functions.stage import Stage

        test = fixed_expression("the condition", boolean("The condition of specialize", condition))
        earlier = [choice.condition for choice in self._loops.specializations]
        numbers = ir.value_numbers([*earlier, test])
        position = next((i for i, other in enumerate(earlier) if numbers[other] == numbers[test]), len(earlier))
        if position == len(earlier):
            self._add_choice(Specialization(test, replace(self._loops, specializations=()), user_line()))
        return Stage._of(self._record, self._index or 0, (*self._branch, position))

    @directive
    def specialize_fail(self, message: str) -> None:
        """Makes it an error for no specialization to apply."""
        self._add_choice(Specialization(ir.Const(BOOL, 1), None, user_line(), message))

    def _add_choice(self, choice: Specialization) -> None:
        if any(earlier.schedule is None for earlier in self._loops.specializations):
            raise ScheduleError("nothing can follow specialize_fail.")
        self._loops = replace(self._loops, specializations=(*self._loops.specializations, choice))


def with_start(at: Any, rest: Sequence[Any]) -> Sequence[Any]:
    """The arguments of `prefetch` that follow its first loop, in their long form."""
    return rest if rest and isinstance(rest[0], Var | RVar | RDom) else (at, *rest)


def _symbol_of(handle: Any) -> ir.FuncSymbol | ir.ImageSymbol:
    symbol = handle._record.symbol if hasattr(handle, "_record") else getattr(handle, "_symbol", None)
    if not isinstance(symbol, ir.FuncSymbol | ir.ImageSymbol):
        raise TypeError(f"Expected a Func or an image that the pipeline reads, and got {type(handle).__name__}.")
    return symbol


Option = TypeVar("Option")


def _trailing(args: Sequence[Any], default: Option) -> tuple[Sequence[Any], Option]:
    return (args[:-1], args[-1]) if args and isinstance(args[-1], type(default)) else (args, default)
