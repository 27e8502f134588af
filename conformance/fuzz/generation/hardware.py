"""Random stencils, and the directives that give any schedule reuse buffers, banks and pipelines."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import refhalide as hl
from conformance.fuzz.generation.dice import Dice
from conformance.fuzz.generation.loops import handle
from refhalide.ir.expr import Call, FuncSymbol, Load, Symbol
from refhalide.ir.program import Program
from refhalide.ir.schedule import LoopKind, Role
from refhalide.lower.graph import Target
from refhalide.lower.lowering import lower
from refhalide.support.errors import ScheduleError

_TYPES = ((hl.UInt(8), hl.UInt(16)), (hl.Int(8), hl.Int(32)), (hl.UInt(16), hl.UInt(32)), (hl.UInt(8), hl.Float(32)))


def random_stencil(dice: Dice) -> hl.Func:
    """A chain of stencils with linear indices, each written out, an inline sum or an update. Producers are at root."""
    axes = list(hl.vars("x y c"))[: dice.weighted({2: 7, 1: 1, 3: 2})]
    (narrow, wide) = dice.pick(_TYPES)
    source: Any = hl.ImageParam(narrow, len(axes), "src")
    for name in ["out"] if dice.percent(70) else ["f", "out"]:
        func = hl.Func(name)
        form = dice.pick(("taps", "update", "sum"))
        spans = [(dice.between(-2, 1), dice.weighted({3: 4, 2: 3, 1: 1, 4: 1})) for _ in axes[:2]]
        spans += [(0, dice.between(1, 2))] * (len(axes) - 2)
        r = hl.RDom(spans, "r")
        offsets: list[list[Any]] = [[r[d] for d in range(len(axes))]]
        if form == "taps":
            corners = [[low for low, _ in spans], [low + extent - 1 for low, extent in spans]]
            offsets = [*corners, *([low + dice.below(n) for low, n in spans] for _ in range(dice.below(4)))]
        total = hl.cast(wide, 0)
        for number, offset in enumerate(offsets):
            weight = 2 * number + 1 if form == "taps" else sum((3 + 2 * d) * offset[d] for d in range(len(axes))) + 19
            total += hl.cast(wide, source[[axis + by for axis, by in zip(axes, offset, strict=True)]]) * hl.cast(
                wide, weight
            )
        if form == "update":
            func[axes] = hl.cast(wide, 1)
            func[axes] += total
        else:
            func[axes] = hl.sum(total) if form == "sum" else total
        source = func
    return source  # type: ignore[no-any-return]


def lay_out_plainly(dice: Dice, pipeline: hl.Pipeline) -> None:
    """The few loop orders and splits under which most stencils can reuse."""
    for func in [func for symbol, func in pipeline._funcs().items() if symbol.label in ("f", "out")]:
        func.compute_root()
        stage: Any = func.update() if func.has_update_definition() else func
        if dice.percent(25):
            stage.reorder(*dice.shuffled(func.args()))
        if dice.percent(30):
            var = dice.pick(func.args())
            tail = dice.pick((hl.TailStrategy.Auto, hl.TailStrategy.GuardWithIf))
            stage.split(var, hl.Var("outer"), hl.Var("inner"), dice.between(2, 5), tail)


def customize(dice: Dice, pipeline: hl.Pipeline) -> None:
    """Adds those that lowering accepts."""
    program = pipeline._freeze()
    funcs = pipeline._funcs()
    for symbol in lower(program).funcs:
        func = funcs[symbol]
        for index in range(len(program.functions[symbol].definitions)):
            _customize_stage(dice, pipeline, func.update(index - 1) if index else hl.Stage(func), program)
    program = pipeline._freeze()
    buffers = [each for each, function in program.functions.items() if function.schedule.is_reuse_buffer]
    for target in [*lower(program).funcs, *buffers, *(each for each in program.images if each.role == "input")]:
        holder = _holder(pipeline, target)
        if target in program.outputs and program.functions[target].schedule.banking:
            continue
        axes = dice.shuffled(range(holder.dimensions()))
        for axis in [None] if dice.percent(20) else axes[: dice.below(3)]:
            kind = dice.pick(("complete", "block", "cyclic"))
            holder.partition_storage(kind, axis, None if kind == "complete" else dice.between(1, 5))


def _holder(pipeline: hl.Pipeline, target: Symbol) -> Any:
    return pipeline._funcs()[target] if isinstance(target, FuncSymbol) else pipeline._inputs()[target.name]


def reshape_an_output(dice: Dice, func: hl.Func, size: list[int]) -> None:
    """For an output whose buffer is known to have this size."""
    if size:
        axis = dice.below(len(size))
        inner = dice.pick([n for n in range(1, size[axis] + 1) if size[axis] % n == 0])
        func.reshape_storage(shape := [*size[:axis], inner, size[axis] // inner, *size[axis + 1 :]])
        func.partition_storage("cyclic", dice.below(len(shape)), dice.between(1, 3))


def _customize_stage(dice: Dice, pipeline: hl.Pipeline, stage: hl.Stage, program: Program) -> None:
    loops = [loop for loop in stage._loops.loops[:-1] if loop.role is Role.PURE][::-1]
    for target in _sources(stage, program):
        source = _holder(pipeline, target)
        for loop in [loop for loop in loops if dice.percent(75)]:
            with _if_legal(pipeline, stage) as confirm:
                buffer = stage.reuse_at(source, handle(loop))
                confirm()
                source = buffer
    serial = [loop for loop in loops if loop.kind is LoopKind.SERIAL]
    if serial and dice.percent(50):
        stage.pipeline(handle(serial[-1]), dice.between(1, 3))


def _sources(stage: hl.Stage, program: Program) -> Iterator[Target]:
    """The inputs and stored Funcs that it reads, through whatever is inlined."""
    pending = [stage._loops.definition]
    seen = set[Target]([stage._record.symbol])
    while pending:
        for node in pending.pop().nodes:
            if isinstance(node, Load) and node.image not in seen and node.image.role == "input":
                seen.add(node.image)
                yield node.image
            elif isinstance(node, Call) and node.func not in seen:
                seen.add(node.func)
                if program.functions[node.func].schedule.compute.kind == "inline":
                    pending += program.functions[node.func].definitions
                else:
                    yield node.func


@contextlib.contextmanager
def _if_legal(pipeline: hl.Pipeline, stage: hl.Stage) -> Iterator[Callable[[], object]]:
    record = stage._record
    schedule = record.schedule
    count = len(record.directives)
    try:
        yield lambda: lower(pipeline._freeze())
    except ScheduleError:
        record.schedule = schedule
        record.directives = record.directives[:count]
