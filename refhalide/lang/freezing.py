"""From the mutable handles to an immutable Program."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from refhalide.ir import expr as ir
from refhalide.ir.program import Function, Image, Param, Program
from refhalide.ir.schedule import FuncSchedule, Level, Split, StageSchedule
from refhalide.lang.context import misuse
from refhalide.lang.defining import FuncRecord
from refhalide.lang.params import OutputImageParam
from refhalide.lang.types import public_type
from refhalide.support.errors import HalideError, ScheduleError
from refhalide.support.limits import MAX_FUNCS, deep_recursion


def output_buffers(record: FuncRecord) -> list[OutputImageParam]:
    if record.rank is None:
        raise misuse(f"{record.symbol.label} has no definition.")
    if not record.buffers:
        names = [f"{record.symbol.label}.{i}" for i in range(len(record.types))]
        for name, type_ in zip(names if len(names) > 1 else [record.symbol.label], record.types, strict=True):
            record.buffers.append(OutputImageParam(public_type(type_), record.rank, name))
    return record.buffers


def freeze(outputs: Sequence[FuncRecord], requirements: Sequence[ir.Node] = ()) -> Program:
    freezer = _Freezer()
    with deep_recursion():
        for record in outputs:
            freezer.add_func(record)
        buffers = {record.symbol: tuple(map(freezer.image_of, output_buffers(record))) for record in outputs}
        freezer.add_nodes(ir.postorder(requirements))
    named: dict[str, ir.Symbol] = {}
    for symbol in [*freezer.params, *(image for image in freezer.images if image.role == "input")]:
        if named.setdefault(symbol.name, symbol) is not symbol:
            raise HalideError(f"Two inputs of this pipeline are both called {symbol.name}.", symbol.source)
    log = sorted(entry for symbol in freezer.functions for entry in symbol.owner.directives)
    return Program(
        tuple(record.symbol for record in outputs),
        freezer.functions,
        freezer.images,
        freezer.params,
        buffers,
        tuple(requirements),
        tuple(directive for _, directive in log),
    )


class _Freezer:
    def __init__(self) -> None:
        self.functions: dict[ir.FuncSymbol, Function] = {}
        self.images: dict[ir.ImageSymbol, Image] = {}
        self.params: dict[ir.ParamSymbol, Param] = {}
        self._seen: set[ir.Symbol] = set()

    def add_func(self, record: FuncRecord) -> None:
        if record.symbol in self._seen:
            return
        self._seen.add(record.symbol)
        if not record.definitions:
            raise HalideError(f"{record.symbol.label} has no definition.", record.symbol.source)
        if len(self._seen) > MAX_FUNCS:
            raise misuse(f"The pipeline has more than the limit of {MAX_FUNCS:,} Funcs and inputs.")
        for definition in record.definitions:
            self.add_nodes(definition.nodes, record.schedule.is_reuse_buffer)
        schedule = replace(record.schedule, **{what: _level(record, what) for what in record.levels})  # type: ignore[arg-type]
        self.functions[record.symbol] = Function(
            record.symbol, record.args, record.types, tuple(record.definitions), schedule
        )
        self.add_nodes(ir.postorder(node for node in _schedule_nodes(schedule) if node))
        for stage in _all_stages(schedule.stages):
            if stage.definition not in record.definitions:
                self.add_nodes(stage.definition.nodes)
            for reuse in stage.reuses:
                self.add_func(reuse.buffer.owner)
        for wrapper in schedule.wrappers:
            self.add_func(wrapper.func.owner)

    def add_nodes(self, nodes: Sequence[ir.Node], is_buffer: bool = False) -> None:
        for node in nodes:
            if isinstance(node, ir.Call):
                if node.func.owner.schedule.is_reuse_buffer and not is_buffer:
                    raise ScheduleError(
                        f"{node.func.label} is a reuse buffer, so no definition can read it.", node.source
                    )
                self.add_func(node.func.owner)
            elif isinstance(node, ir.ParamValue) and node.param not in self.params:
                limits = node.param.owner._min, node.param.owner._max
                self.params[node.param] = Param(node.param, *limits)
                self.add_nodes(ir.postorder(limit for limit in limits if limit))
            elif isinstance(node, ir.Load | ir.BufferField) and node.image not in self._seen:
                self._add_image(node.image)

    def _add_image(self, symbol: ir.ImageSymbol) -> None:
        self._seen.add(symbol)
        if symbol.role == "embedded":
            self.images[symbol] = Image(symbol)
        elif symbol.role == "input":
            handle = symbol.owner
            self.images[symbol] = replace(
                self.image_of(handle), wrappers=tuple(handle._wrappers), traced=handle._traced, banking=handle._banking
            )
            for wrapper in handle._wrappers:
                self.add_func(wrapper.func.owner)

    def image_of(self, handle: OutputImageParam) -> Image:
        constraints = tuple(handle._constraints.values())
        self.add_nodes(ir.postorder(constraint.value for constraint in constraints))
        return Image(handle._symbol, constraints, alignment=handle._alignment)


def _level(record: FuncRecord, what: str) -> Level:
    level = record.levels[what]._level
    if level is None:
        raise ScheduleError(
            f"The {what} level of {record.symbol.label} is a LoopLevel that was never set.",
            next(d.source for _, d in reversed(record.directives) if d.name.startswith(what)),
        )
    return level


def _all_stages(stages: Sequence[StageSchedule]) -> Iterator[StageSchedule]:
    for stage in stages:
        yield stage
        yield from _all_stages([choice.schedule for choice in stage.specializations if choice.schedule])


def _schedule_nodes(schedule: FuncSchedule) -> Iterator[ir.Node | None]:
    yield schedule.ring_buffer
    for bound in schedule.bounds:
        yield from (bound.min, bound.extent, bound.modulus, bound.remainder)
    for dim in schedule.storage:
        yield from (dim.alignment, dim.bound, dim.fold)
    for stage in _all_stages(schedule.stages):
        yield from (step.factor for step in stage.rewrites if isinstance(step, Split))
        yield from (choice.condition for choice in stage.specializations)
        yield from (prefetch.offset for prefetch in stage.prefetches)
