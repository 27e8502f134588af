"""From the mutable handles to an immutable Program."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from refhalide.ir import expr as ir
from refhalide.ir.program import Array, Function, Image, Param, Program
from refhalide.ir.schedule import FuncSchedule, Level, Split, StageSchedule
from refhalide.ir.types import Scalar
from refhalide.lang.context import misuse
from refhalide.lang.definitions.record import FuncRecord
from refhalide.lang.expressions.coercion import constant
from refhalide.lang.handles import handle_of
from refhalide.lang.inputs.buffer import Buffer
from refhalide.lang.inputs.params import OutputImageParam
from refhalide.lang.inputs.params import Param as ParamHandle
from refhalide.lang.running.directive_log import frozen_directive
from refhalide.support.errors import HalideError, ScheduleError
from refhalide.support.limits import MAX_FUNCS, deep_recursion


def freeze(outputs: Sequence[FuncRecord], requirements: Sequence[ir.Node] = ()) -> Program:
    freezer = _Freezer()
    with deep_recursion():
        for record in outputs:
            freezer.add_func(record)
        buffers = {record.symbol: tuple(map(freezer.image_of, record.output_buffers())) for record in outputs}
        freezer.add_nodes(ir.postorder(requirements))
    named: dict[str, ir.Symbol] = {}
    for symbol in [*freezer.params, *(image for image in freezer.images if image.role == "input")]:
        if named.setdefault(symbol.name, symbol) is not symbol:
            raise HalideError(f"Two inputs of this pipeline are both called {symbol.name}.", symbol.source)
    _check_buffer_names(freezer.images, named.keys())
    log = sorted(entry for symbol in freezer.functions for entry in handle_of(symbol).directives)
    return Program(
        tuple(record.symbol for record in outputs),
        freezer.functions,
        freezer.images,
        freezer.params,
        buffers,
        tuple(requirements),
        tuple(frozen_directive(directive) for _, directive in log),
    )


def _check_buffer_names(images: Mapping[ir.ImageSymbol, Image], inputs: Collection[str]) -> None:
    """Halide takes two Buffers of one name for one if they are over the same memory, and otherwise refuses them."""
    addresses: dict[str, int] = {}
    for symbol, image in images.items():
        if symbol.role == "embedded" and image.data and not handle_of(symbol)._has_borrowed_name:
            address = image.data.data.ctypes.data
            if symbol.name in inputs or addresses.setdefault(symbol.name, address) != address:
                other = "an input" if symbol.name in inputs else "another Buffer"
                message = f"A Buffer and {other} of this pipeline are both called {symbol.name}."
                raise HalideError(f"{message} Give each a name of its own.", symbol.source)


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
                self.add_func(handle_of(reuse.buffer))
        for wrapper in schedule.wrappers:
            self.add_func(handle_of(wrapper.func))

    def add_nodes(self, nodes: Sequence[ir.Node], is_buffer: bool = False) -> None:
        for node in nodes:
            if isinstance(node, ir.Call):
                if handle_of(node.func).schedule.is_reuse_buffer and not is_buffer:
                    raise ScheduleError(
                        f"{node.func.label} is a reuse buffer, so no definition can read it.", node.source
                    )
                self.add_func(handle_of(node.func))
            elif isinstance(node, ir.ParamValue) and node.param not in self.params:
                param = handle_of(node.param)
                limits = param._min, param._max
                self.params[node.param] = Param(node.param, *limits, param._value, _estimate(param))
                self.add_nodes(ir.postorder(limit for limit in limits if limit))
            elif isinstance(node, ir.Load | ir.BufferField) and node.image not in self._seen:
                self._add_image(node.image)

    def _add_image(self, symbol: ir.ImageSymbol) -> None:
        self._seen.add(symbol)
        if symbol.role == "embedded":
            self.images[symbol] = Image(symbol, data=_data(symbol))
        elif symbol.role == "input":
            handle = handle_of(symbol)
            self.images[symbol] = replace(
                self.image_of(handle),
                data=_data(symbol),
                wrappers=tuple(handle._wrappers),
                traced=handle._traced,
                banking=handle._banking,
            )
            for wrapper in handle._wrappers:
                self.add_func(handle_of(wrapper.func))

    def image_of(self, handle: OutputImageParam) -> Image:
        constraints = tuple(handle._constraints.values())
        self.add_nodes(ir.postorder(constraint.value for constraint in constraints))
        estimates = {dimension: (low._node, extent._node) for dimension, (low, extent) in handle._estimates.items()}
        return Image(handle._symbol, constraints, alignment=handle._alignment, estimates=estimates)


def buffer_of(symbol: ir.ImageSymbol) -> Buffer | None:
    """What an input is bound to now."""
    handle = handle_of(symbol)
    buffer: Buffer | None = handle if symbol.role == "embedded" else handle._buffer
    return buffer


def _data(symbol: ir.ImageSymbol) -> Array | None:
    buffer = buffer_of(symbol)
    return None if buffer is None or buffer._is_query else buffer._array()


def _estimate(param: ParamHandle) -> Scalar | None:
    node = param._estimate_expr()._node
    return constant(param._symbol.type, node.value).value if isinstance(node, ir.Const) else None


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
