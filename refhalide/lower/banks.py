"""Where each element of a reshaped or partitioned buffer lies: in which bank, and at which address there."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from refhalide.ir.expr import FuncSymbol
from refhalide.ir.program import Function, Program
from refhalide.ir.schedule import Banking
from refhalide.lower.graph import Target
from refhalide.support.errors import ScheduleError


@dataclass(frozen=True)
class BankMap:
    """`bank` and `address` have the buffer's own shape. `counts` is the number of banks along each axis."""

    bank: NDArray[np.int64]
    address: NDArray[np.int64]
    counts: tuple[int, ...]
    depth: int

    @property
    def count(self) -> int:
        return math.prod(self.counts)


def banking_of(program: Program, target: Target) -> Banking:
    return (
        program.functions[target].schedule.banking if isinstance(target, FuncSymbol) else program.images[target].banking
    )


def storage_order(program: Program, target: Target) -> list[int]:
    """The dimensions, innermost first. An output is laid out by its caller, and not by its schedule."""
    if isinstance(target, FuncSymbol) and target not in program.outputs:
        return _order(program.functions[target])
    return list(range(len(program.functions[target].args) if isinstance(target, FuncSymbol) else target.dimensions))


def _order(function: Function) -> list[int]:
    return [function.args.index(dim.var) for dim in function.schedule.storage]


def banks_of(program: Program, target: Target, sizes: Sequence[int]) -> BankMap | None:
    """None for a buffer that is neither reshaped nor partitioned."""
    banking = banking_of(program, target)
    return _mapped(target.label, banking, sizes, storage_order(program, target)) if banking else None


def function_banks(function: Function, sizes: Sequence[int]) -> BankMap | None:
    banking = function.schedule.banking
    return _mapped(function.symbol.label, banking, sizes, _order(function)) if banking else None


def _mapped(name: str, banking: Banking, sizes: Sequence[int], order: Sequence[int]) -> BankMap:
    indices, shape = list(np.indices(sizes)), banking.shape or tuple(sizes)
    if math.prod(shape) != math.prod(sizes):
        raise ScheduleError(
            f"{name}.reshape_storage is refused: {' x '.join(map(str, shape))} is {math.prod(shape):,} elements, and "
            f"{name} is allocated as {' x '.join(map(str, sizes))}, which is {math.prod(sizes):,}.",
            banking.source,
        )
    if banking.shape:
        flat = _numbered([indices[d] for d in order], [sizes[d] for d in order])
        indices = list(np.unravel_index(flat, shape, order="F"))
    splits = [next((each for each in banking.axes if each.axis == axis), None) for axis in range(len(shape))]
    counts = [1 if s is None else s.factor or size for s, size in zip(splits, shape, strict=True)]
    depths = [-(-size // max(count, 1)) for size, count in zip(shape, counts, strict=True)]
    banks, addresses = [], []
    for index, split, count, depth in zip(indices, splits, counts, depths, strict=True):
        is_block = split is not None and split.kind == "block"
        banks.append(index // depth if is_block else index % count)
        addresses.append(index % depth if is_block else index // count)
    return BankMap(_numbered(banks, counts), _numbered(addresses, depths), tuple(counts), math.prod(depths))


def _numbered(indices: Sequence[NDArray[np.int64]], sizes: Sequence[int]) -> NDArray[np.int64]:
    """With the first varying fastest."""
    return np.asarray(sum(index * math.prod(sizes[:axis]) for axis, index in enumerate(indices)))
