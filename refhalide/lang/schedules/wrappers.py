"""`in_` and `clone_in`: Funcs that take another's place for some of its consumers."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from refhalide.ir.definition import Definition
from refhalide.ir.expr import Call, FuncSymbol, Node, rewrite
from refhalide.ir.schedule import StageSchedule, Wrapper
from refhalide.lang.context import user_line
from refhalide.lang.definitions.func_ref import FuncRef, assign
from refhalide.lang.definitions.record import FuncRecord, func_name
from refhalide.lang.expressions.variables import Var
from refhalide.lang.handles import handle_of
from refhalide.lang.inputs.params import InputImage
from refhalide.support.errors import ScheduleError


def wrap_func(record: FuncRecord, consumers: Any) -> FuncRecord:
    point = [Var(name) for name in record.args]
    return _register(record, consumers, "in", lambda wrapper: assign(wrapper, point, FuncRef(record, point)))


def clone_func(record: FuncRecord, consumers: Any) -> FuncRecord:
    return _register(record, consumers, "clone_in", lambda clone: _copy(record, clone))


def wrap_image(image: InputImage, consumers: Any) -> FuncRecord:
    def define(wrapper: FuncRecord) -> None:
        point = [Var.implicit(i) for i in range(image.dimensions())]
        assign(wrapper, point, image[point])

    wrapper, added = _wrapper_for(f"{image.name()}_im", image._wrappers, consumers, "in", define)
    image._wrappers += added
    return wrapper


def _register(record: FuncRecord, consumers: Any, kind: str, define: Callable[[FuncRecord], None]) -> FuncRecord:
    if not record.definitions:
        raise ScheduleError("it has no definition yet.")
    wrapper, added = _wrapper_for(record.symbol.name, record.schedule.wrappers, consumers, kind, define)
    if any(each.consumer is record.symbol for each in added):
        raise ScheduleError("a Func cannot be wrapped for itself.")
    record.schedule = replace(record.schedule, wrappers=(*record.schedule.wrappers, *added))
    return wrapper


def _wrapper_for(
    name: str, existing: Sequence[Wrapper], consumers: Any, kind: str, define: Callable[[FuncRecord], None]
) -> tuple[FuncRecord, list[Wrapper]]:
    """The wrapper that these consumers already share, or a new one and the records that attach it."""
    listed = consumers if isinstance(consumers, list | tuple) else [consumers]
    symbols: list[FuncSymbol | None] = [None if each is None else each._record.symbol for each in listed]
    if not symbols or len(set(symbols)) < len(symbols):
        raise ScheduleError("the list of consumers is empty, or names one twice.", user_line())
    for found in (wrapper.func for wrapper in existing if wrapper.consumer in symbols):
        if {wrapper.consumer for wrapper in existing if wrapper.func is found} != set(symbols):
            raise ScheduleError(f"some of these consumers already read it through {found.label}.", user_line())
        return handle_of(found), []
    suffix = f"{kind}_{symbols[0].name}" if symbols[0] else "global_wrapper"
    if len(symbols) > 1:
        suffix = "wrapper" if kind == "in" else "clone"
    unique = func_name(f"{name}_{suffix}")
    made = FuncRecord(f"{unique}$0" if unique == f"{name}_{suffix}" else unique)
    define(made)
    made.used_by = symbols[0] or made.symbol
    return made, [Wrapper(symbol, made.symbol, user_line()) for symbol in symbols]


def _copy(original: FuncRecord, clone: FuncRecord) -> None:
    def redirected(node: Node) -> Node:
        return replace(node, func=clone.symbol) if isinstance(node, Call) and node.func is original.symbol else node

    def copied(definition: Definition) -> Definition:
        return definition.with_roots(rewrite(definition.roots, redirected))

    def copied_stage(stage: StageSchedule) -> StageSchedule:
        choices = [
            replace(each, schedule=each.schedule and copied_stage(each.schedule)) for each in stage.specializations
        ]
        return replace(stage, definition=copied(stage.definition), specializations=tuple(choices))

    if any(stage.reuses for stage in original.schedule.stages):
        raise ScheduleError("it has a reuse buffer, which cannot be shared. Clone it first.")
    for definition, stage in zip(original.definitions, original.schedule.stages, strict=True):
        clone.add(copied(definition), copied_stage(stage))
    clone.schedule = replace(original.schedule, stages=clone.schedule.stages, wrappers=())
    clone.levels = dict(original.levels)
    original.used_by = clone.symbol
