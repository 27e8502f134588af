"""The layout of VTCM at its fullest."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from refhalide.ir.expr import FuncSymbol
from refhalide.lower.graph import Target
from refhalide.models.hexagon.figures import VECTOR_BYTES
from refhalide.models.hexagon.walk import Allocation, Call, Production, Scope, Tasks, is_in_vtcm, work_in
from refhalide.models.hexagon.work import Work


class Block(NamedTuple):
    """Each of `slices` threads has `buffers` ring buffers, each of `bytes` once it is aligned."""

    func: FuncSymbol
    bytes: int
    buffers: int
    slices: int

    @property
    def total(self) -> int:
        return self.bytes * self.buffers * self.slices


def total(blocks: list[Block]) -> int:
    return sum(block.total for block in blocks)


def fullest(scope: Scope, threads: int, slices: int = 1) -> list[Block]:
    """What is live at the peak, in the order of allocation. A slice is as large as its loop's largest task needs.

    As in Halide, an allocation is freed after its last use, or after the loop that holds that.
    """
    hoisted: dict[FuncSymbol, Block] = {}
    for block in [_block(each, slices) for each in scope.hoisted if is_in_vtcm(each.function)]:
        hoisted[block.func] = max(hoisted.get(block.func, block), block, key=lambda each: each.total)
    slices = min(threads, slices * len(scope.body)) if isinstance(scope, Tasks) else slices
    events = list(_in_sequence(scope.body))
    last_use = dict[int, int]()
    made_at: dict[Target, int] = {}
    for position, event in enumerate(events):
        if isinstance(event, Block):
            made_at[event.func] = last_use[position] = position
        elif made_at:
            last_use |= {made_at[target]: position for target in _touched(event) if target in made_at}
    live: dict[int, Block] = {}
    peak: list[Block] = []
    for position, event in enumerate(events):
        live = {start: block for start, block in live.items() if last_use[start] >= position}
        if isinstance(event, Block):
            live[position] = event._replace(slices=slices)
        inside = fullest(event, threads, slices) if isinstance(event, Scope) else []
        peak = max(peak, [*live.values(), *inside], key=total)
    return [*hoisted.values(), *peak]


def _in_sequence(body: Sequence[Scope | Work]) -> Iterator[Block | Scope | Work]:
    """With a Block where each allocation begins. Loops stay whole, and so does whatever holds hoisted storage."""
    for event in body:
        if isinstance(event, Allocation | Production | Call) and not event.hoisted:
            if isinstance(event, Allocation) and is_in_vtcm(event.function) and not event.hoist:
                yield _block(event, 1)
            yield from _in_sequence(event.body)
        else:
            yield event


def _touched(event: Scope | Work) -> set[Target]:
    return {target for work in work_in(event) for target in work.traffic}


def _block(allocation: Allocation, slices: int) -> Block:
    return Block(allocation.function.symbol, _aligned(allocation), allocation.copies, slices)


def _aligned(allocation: Allocation) -> int:
    """Each element of a Tuple is an allocation of its own."""
    types = allocation.function.types
    points = allocation.bytes // sum(type_.bytes for type_ in types)
    return sum(-(-points * type_.bytes // VECTOR_BYTES) * VECTOR_BYTES for type_ in types)
