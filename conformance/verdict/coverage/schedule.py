"""The paths through a schedule that a size and Params choose: specializations, and vector bodies and tails."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from conformance.verdict.coverage.algorithm import brief, located
from oracle.fixed import Lookup, fixed_value, values_in
from refhalide.execute import buffers
from refhalide.execute.evaluation import Binding
from refhalide.ir.expr import Node
from refhalide.ir.program import Program, Request
from refhalide.ir.schedule import StageSchedule
from refhalide.lower import statements as st
from refhalide.lower.lowering import lower
from refhalide.support.errors import HalideError
from refhalide.support.limits import deep_recursion
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.terms import FALSE, TRUE, Term, const

# Of the loops around a vector, how many are tried at their first and their last iterations.
_MOST_SAMPLED_LOOPS = 4


@dataclass(frozen=True)
class Path:
    """A specialization has the `conditions` that lead to it, each with the value that it must have."""

    text: str
    conditions: tuple[tuple[Node, bool], ...] = ()

    def is_taken(self, look_up: Lookup) -> bool:
        return all(fixed_value(node, look_up) == wanted for node, wanted in self.conditions)


def paths_of(request: Request) -> dict[Path, bool]:
    """Whether the request takes each."""
    look_up = values_in(request)
    paths = {path: path.is_taken(look_up) for path in specializations(request.program)}
    for text, is_taken in _vectors(request):
        paths[Path(text)] = paths.get(Path(text), False) or is_taken
    return paths


def specializations(program: Program) -> Iterator[Path]:
    for func, function in program.functions.items():
        for index, schedule in enumerate(function.schedule.stages):
            title = func.label + (f".update({index - 1})" if index else "")
            yield from filter(_can_be_taken, _specializations(title, schedule, ()))


def _specializations(title: str, schedule: StageSchedule, outer: tuple[tuple[Node, bool], ...]) -> Iterator[Path]:
    conditions = outer
    for each in schedule.specializations:
        if each.schedule is None:
            return
        taken = (*conditions, (each.condition, True))
        yield Path(located(f"the specialization of {title} for {brief(each.condition)}", each.source), taken)
        yield from _specializations(title, each.schedule, taken)
        conditions += ((each.condition, False),)
    if schedule.specializations:
        last = schedule.specializations[-1]
        text = f"the general case of {title}, after its specialization for {brief(last.condition)}"
        yield Path(located(text, last.source), conditions)


def _can_be_taken(path: Path) -> bool:
    return all(fixed_value(node, lambda leaf, point: None) in (None, wanted) for node, wanted in path.conditions)


def _vectors(request: Request) -> list[tuple[str, bool]]:
    """Nothing is known of a schedule that cannot be lowered."""
    try:
        nest = lower(request.program)
        with deep_recursion(), np.errstate(all="ignore"):
            outputs = request.outputs if request.supplied else buffers.enlarged(nest, request)
            return list(_in_block(nest.body, (), Binding(buffers.all_buffers(request, outputs), request.params)))
    except HalideError:
        return []


def _in_block(body: st.Block, around: tuple[st.For, ...], bind: Binding) -> Iterator[tuple[str, bool]]:
    for statement in body:
        if isinstance(statement, st.For):
            if statement.tilings:
                yield from _of_vector(statement, around, bind)
            yield from _in_block(statement.body, (*around, statement), bind)
        elif isinstance(statement, st.If):
            condition = bind(statement.condition)
            yield from _in_block(() if condition is FALSE else statement.then, around, bind)
            yield from _in_block(() if condition is TRUE else statement.otherwise, around, bind)
        else:
            for block in st.blocks_of(statement):
                yield from _in_block(block, around, bind)


def _of_vector(loop: st.For, around: Sequence[st.For], bind: Binding) -> Iterator[tuple[str, bool]]:
    has_body, has_tail = True, False
    for tiling in loop.tilings:
        factor = bind.number(tiling.factor)
        extents = _sampled(bind(tiling.extent), around, bind)
        if factor < 1 or not extents:
            return
        has_body &= not tiling.is_masked or max(extents) >= factor
        has_tail |= any(extent > 0 and extent % factor for extent in extents)
    yield located(f"the body of the vector loop {loop.title}", loop.loop.source), has_body
    yield located(f"the tail of the vector loop {loop.title}", loop.loop.source), has_tail


def _sampled(term: Term, around: Sequence[st.For], bind: Binding) -> list[int]:
    """Its values in the first two and the last two iterations of each loop that it depends on."""
    needed, loops = set(term.free), list[st.For]()
    for loop in reversed(around):
        if loop.var in needed:
            loops.insert(0, loop)
            needed |= loop.min.free | loop.max.free
    places: list[dict[Term, Term]] = [{}]
    for depth, loop in enumerate(loops):
        inner = []
        for place in places:
            low, high = (bind(alg.Substitution(place)(end)) for end in (loop.min, loop.max))
            if low.op != "const" or high.op != "const":
                return []
            span = range(low.data, high.data + 1)
            picked = {*span[:2], *span[-2:]} if depth < _MOST_SAMPLED_LOOPS else span[-1:]
            inner += [{**place, loop.var: const(value)} for value in picked]
        places = inner
    values = [bind(alg.Substitution(place)(term)) for place in places]
    return [value.data for value in values if value.op == "const"]
