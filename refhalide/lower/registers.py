"""GPU registers: each thread has its own, so it must read only what it wrote itself.

Lanes are not threads here, since those of a warp can read one another's registers.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from refhalide.ir.schedule import LoopKind, MemoryType
from refhalide.lower import statements as st
from refhalide.lower.bounds import is_within
from refhalide.lower.graph import Target
from refhalide.lower.stages import Box, Stages
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.intervals import sweep, union
from refhalide.symbolic.terms import TRUE, ZERO, Term, symbol

_THREAD = [symbol(name, "thread") for name in "xyz"]


@dataclass(frozen=True)
class _Writes:
    """What the thread `_THREAD` stores in one nest, if each of its indices is at most that in `last`."""

    box: Box
    last: Sequence[Term]


def check_registers(body: st.Block, stages: Stages) -> st.Block:
    if all(stages.functions[func].schedule.memory is not MemoryType.Register for func in stages.realized):
        return body
    checks: dict[st.Statement, list[st.Statement]] = {}
    for realize, path in st.with_paths(body):
        is_on_a_gpu = any(isinstance(each, st.For) and each.loop.kind is LoopKind.GPU_BLOCK for each in path)
        if isinstance(realize, st.Realize) and realize.function.schedule.memory is MemoryType.Register and is_on_a_gpu:
            for store, check in _checks(realize, stages):
                checks.setdefault(store, [store]).insert(0, check)
    return st.rewritten(body, checks.get)


def _checks(realize: st.Realize, stages: Stages) -> list[tuple[st.Store, st.Check]]:
    func = realize.function.symbol
    stores = [
        (each, [loop for loop in path if isinstance(loop, st.For)])
        for each, path in st.with_paths(realize.body)
        if isinstance(each, st.Store)
    ]
    if not any(_threads(loops) for _, loops in stores):
        return []
    writes = [_writes(store, loops) for store, loops in stores if store.stage.function.symbol is func]
    text = (
        f"{func.label}.store_in is refused: a register belongs to one GPU thread, and {{}} reads a part of "
        f"{func.label} that another thread wrote. Use MemoryType.GPUShared, or compute it inside the threads."
    )
    line = stages.graph.program.line_of(func, "store_in")
    checks = []
    for store, loops in [each for each in stores if func in each[0].stage.required]:
        is_own = alg.either(alg.negation(alg.both(store.live, store.loads)), _reads_its_own(store, loops, func, writes))
        if is_own is not TRUE:
            checks.append((store, st.check(is_own, line, text.replace("{}", store.stage.title))))
    return checks


def _threads(loops: Sequence[st.For]) -> list[st.For]:
    """Innermost first, as x, y and z are. Code outside the loop of one runs in its thread 0."""
    return [loop for loop in reversed(loops) if loop.loop.kind is LoopKind.GPU_THREAD]


def _at_its_point(store: st.Store, box: Box) -> Box:
    stage = store.stage
    cover = stage.over({name: (store.point[var], store.point[var]) for name, var in stage.variables.items()})
    return [(cover(low), cover(high)) for low, high in box]


def _writes(store: st.Store, loops: Sequence[st.For]) -> _Writes:
    threads = _threads(loops)
    spans = [*_at_its_point(store, store.stage.provided), *[(ZERO, ZERO)] * len(_THREAD)]
    for loop in reversed(loops):
        if loop in threads:
            position = threads.index(loop)
            spans[position - len(_THREAD)] = ZERO, alg.sub(loop.max, loop.min)
            at_thread = alg.Substitution({loop.var: alg.add(loop.min, _THREAD[position])})
            spans = [(at_thread(low), at_thread(high)) for low, high in spans]
        else:
            spans = sweep(spans, {loop.var: (loop.min, loop.max)})
    return _Writes(spans[: -len(_THREAD)], [last for _, last in spans[-len(_THREAD) :]])


def _reads_its_own(store: st.Store, loops: Sequence[st.For], func: Target, writes: Sequence[_Writes]) -> Term:
    """Whether its reads lie in the box around all that its thread writes."""
    indices = [*(alg.sub(loop.var, loop.min) for loop in _threads(loops)), *[ZERO] * len(_THREAD)]
    as_reader = alg.Substitution(dict(zip(_THREAD, indices, strict=False)))
    read = _at_its_point(store, store.stage.required[func])
    boxes = [[(as_reader(low), as_reader(high)) for low, high in each.box] for each in writes]
    runs = [
        alg.both(*[alg.le(i, as_reader(last)) for i, last in zip(indices, each.last, strict=False)]) for each in writes
    ]
    around_all = reduce(union, boxes)
    return alg.both(alg.either(*runs), *map(is_within, read, around_all))
