"""Which steps of an update can run together, judged from the addresses that they really read and write."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from oracle.arrays.accumulations import own_reads
from oracle.arrays.stores import Writer
from oracle.arrays.values import Data, Lanes, flat, usable_indices
from refhalide.ir.expr import postorder

# A read from the row above may lie this far to the right, as in error diffusion.
_STEEPEST_SKEW = 3


@dataclass(frozen=True)
class Addresses:
    """Positions in the table, by lane. `reads` leaves out a lane's read of its own site.

    `writers` gives the lane that writes each position, or -1. It is None if a position is written twice.
    """

    writes: Data
    reads: Sequence[Data]
    writers: Data | None

    def is_chain(self, width: int) -> bool:
        """Whether each step reads only what the step before wrote."""
        return self.writers is not None and all((read[width:] == self.writes[:-width]).all() for read in self.reads)


def addresses_of(writer: Writer, lanes: Lanes) -> Addresses | None:
    """None if they depend on the Func's own values. A lane counts even where its predicate is false."""
    stage = writer.stage
    site = stage.definition.args
    points = list(dict.fromkeys([site, *[read.args for read in own_reads(stage, stage.guard + stage.body)]]))
    roots = tuple(index for point in points for index in point)
    if own_reads(stage, postorder(roots)):
        return None
    values = dict(zip(roots, writer.evaluator.evaluate(roots, stage, lanes)[0], strict=True))
    positions = []
    for point in points:
        indices = usable_indices([values[index] for index in point])
        if indices is None:
            return None
        positions.append(flat(writer.positions(indices), lanes.shape))
    writes, *reads = positions
    order = np.arange(writes.size, dtype=np.int32)
    writers = np.full(writer.table.region.size, -1, np.int32)
    writers[writes] = order
    return Addresses(writes, reads, writers if (writers[writes] == order).all() else None)


def wave_numbers(addresses: Addresses, lanes: Lanes, pure_count: int) -> Data | None:
    """A number for each lane. Run in order of these, with equals together, the lanes see what they would in turn."""
    if addresses.writers is None:
        return None if addresses.reads else _occurrences(addresses.writes)
    order = np.arange(addresses.writes.size)
    pairs = []
    for read in addresses.reads:
        writer = addresses.writers[read]
        is_linked = (writer >= 0) & (writer != order)
        pairs.append((writer[is_linked], order[is_linked]))
    for candidate in _wavefronts(lanes, pure_count):
        numbers = flat(candidate, lanes.shape)
        # A reader follows an earlier writer, and does not follow a later one.
        if all(((numbers[writer] < numbers[reader]) == (writer < reader)).all() for writer, reader in pairs):
            return numbers
    return None


def _wavefronts(lanes: Lanes, pure_count: int) -> list[Data]:
    """All at once, along one reduction variable, or along a diagonal of two. The fewest waves come first."""
    offsets = [each.data - each.measured[0] for each in lanes.variables[pure_count:]]
    skews = range(1, _STEEPEST_SKEW + 1)
    diagonals = [inner + skew * outer for inner, outer in itertools.combinations(offsets, 2) for skew in skews]
    return sorted([np.zeros(1, np.int32), *offsets, *diagonals], key=np.max)


def _occurrences(writes: Data) -> Data:
    """How many earlier lanes write the same position."""
    order = np.argsort(writes, kind="stable")
    ranks = np.arange(writes.size)
    is_first = np.diff(writes[order], prepend=-1) != 0
    counts = np.empty_like(ranks)
    counts[order] = ranks - np.maximum.accumulate(ranks * is_first)
    return counts


def waves(lanes: Lanes, numbers: Data) -> Iterator[Lanes]:
    order = np.argsort(numbers.astype(np.min_scalar_type(numbers.max())), kind="stable")
    ordered = lanes.at(order)
    for start, stop in itertools.pairwise([0, *np.cumsum(np.bincount(numbers)).tolist()]):
        if stop > start:
            yield ordered.between(start, stop)
