"""What all directives share: the stage that they change, and the log of their calls."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar, cast

from refhalide.ir import expr as ir
from refhalide.ir.printing import show
from refhalide.ir.schedule import (
    DeviceAPI,
    Directive,
    LoopAlignStrategy,
    MemoryType,
    Partition,
    PrefetchBoundStrategy,
    StageName,
    StageSchedule,
    TailStrategy,
)
from refhalide.lang.context import user_line
from refhalide.lang.definitions.record import FuncRecord
from refhalide.lang.expressions.coercion import is_sequence, items_of
from refhalide.lang.expressions.variables import VarOrRVar
from refhalide.support.errors import ScheduleError

Method = TypeVar("Method", bound=Callable[..., Any])

TailStrategy.__doc__ = "What a split does with its last iterations, when the factor does not divide the extent."
MemoryType.__doc__ = "The kinds of memory that `store_in` can choose."
Partition.__doc__ = "Whether Halide may peel the edges off a loop, to simplify its middle."
PrefetchBoundStrategy.__doc__ = "What `prefetch` does where its region leaves the buffer."
LoopAlignStrategy.__doc__ = "How `compute_with` lines up the ranges of the loops that it merges."
DeviceAPI.__doc__ = "The device that a loop runs on. The replay runs them all on the host."


class Scheduled:
    """A handle on one stage of a Func. `_branch` leads through its specializations, by position."""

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


def directive(keywords: str = "", *, on_reuse_buffer: bool = False) -> Callable[[Method], Method]:
    """Makes a method a directive. Its calls are logged, and one that is refused leaves the schedule as it was.

    Halide's bindings overload some directives, with other keywords in each form. `keywords` lists those of the leading
    arguments in the order of their positions, and the method is given them by position.
    """

    def decorate(method: Method) -> Method:
        @functools.wraps(method)
        def call(self: Scheduled, *args: Any, **kwargs: Any) -> Any:
            record = self._record
            source = user_line()
            before = record.schedule
            leading = [kwargs.pop(name) for name in keywords.split() if name in kwargs]
            args = tuple(map(_plain, [*args, *leading]))
            kwargs = {name: _plain(value) for name, value in kwargs.items()}
            try:
                if before.is_reuse_buffer and not on_reuse_buffer:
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

    return decorate


def _plain(value: Any) -> Any:
    if isinstance(value, VarOrRVar):
        return value.rvar if value.is_rvar else value.var
    if is_sequence(value):
        items = [_plain(item) for item in items_of(value)]
        return tuple(items) if isinstance(value, tuple) else items
    return value


def fixed_expression(what: str, node: ir.Node) -> ir.Node:
    for part in ir.postorder([node]):
        if isinstance(part, ir.Var | ir.ReductionVar | ir.Call):
            raise ScheduleError(f"{what} may depend on Params and buffer sizes, but not on {show(part)}.")
    return node
