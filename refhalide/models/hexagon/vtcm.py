"""The layout of VTCM at its fullest."""

from typing import NamedTuple

from refhalide.ir.expr import FuncSymbol
from refhalide.models.hexagon.course import Allocation, Scope, Tasks, is_in_vtcm
from refhalide.models.hexagon.figures import VECTOR_BYTES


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
    """What is live at the peak, in the order of allocation. A slice is as large as its loop's largest task needs."""
    own: dict[FuncSymbol, Block] = {}
    for each in [*scope.hoisted, *[scope] * isinstance(scope, Allocation)]:
        if isinstance(each, Allocation) and is_in_vtcm(each.function) and (each is not scope or not each.hoist):
            func = each.function.symbol
            block = Block(func, _aligned(each), each.copies, slices)
            own[func] = max(own.get(func, block), block, key=lambda block: block.total)
    slices = min(threads, slices * len(scope.body)) if isinstance(scope, Tasks) else slices
    inside = [fullest(each, threads, slices) for each in scope.body if isinstance(each, Scope)]
    return [*own.values(), *max(inside, key=total, default=[])]


def _aligned(allocation: Allocation) -> int:
    """Each element of a Tuple is an allocation of its own."""
    types = allocation.function.types
    points = allocation.bytes // sum(type_.bytes for type_ in types)
    return sum(-(-points * type_.bytes // VECTOR_BYTES) * VECTOR_BYTES for type_ in types)
