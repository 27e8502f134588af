"""More data for the inputs that nobody bound, in the same shapes as the first."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from conformance.exploration.aims import Aims, Subject
from conformance.exploration.kinds import AIMED, CONSTANTS, EXTREMES, KINDS, MIXED, Canvas, Kind
from conformance.exploration.ranges import Range, ladder
from conformance.exploration.trying import Trier
from conformance.support.layouts import copy_of
from conformance.verdict.coverage.algorithm import describe
from conformance.verdict.data_sets import Coverage, DataSet
from oracle.coverage.branches import CHOICES, Branch
from refhalide.execute.buffers import all_buffers
from refhalide.ir.expr import ImageSymbol
from refhalide.ir.program import Request
from refhalide.ir.types import Scalar
from refhalide.support.errors import HalideError

# For each buffer that may be filled, its place on its ladder of ranges.
Rungs = Mapping[ImageSymbol, int]
# Runs that the plain kinds take, with a few to narrow them.
_RUNS_FOR_EVERY_KIND = len(KINDS) + 2


class FurtherData:
    """`free` has the buffers to fill, each with the range that the user allows it. `notes` gains what was narrowed."""

    def __init__(
        self,
        first: DataSet,
        free: Mapping[ImageSymbol, Range | None],
        trier: Trier,
        coverage: Coverage,
        notes: list[str],
    ) -> None:
        self._first = first
        self._free = free
        self._ladders = {symbol: ladder(symbol.type, allowed) for symbol, allowed in free.items()}
        self._trier = trier
        self._coverage = coverage
        self._notes = notes
        self._rungs: Rungs = dict.fromkeys(free, 0)
        self._error: HalideError | None = None
        self._number = 0

    def __iter__(self) -> Iterator[DataSet]:
        """Where the work allows every kind no set of its own, they share one."""
        if not self._free:
            return
        aims = Aims(self._first.request).every_way().found()
        has_aims = any(symbol in aims for symbol in self._free)
        kinds = [kind for kind in KINDS if has_aims or kind is not CONSTANTS]
        is_cheap = self._trier.affords(_RUNS_FOR_EVERY_KIND)
        for kind in kinds if is_cheap else [MIXED]:
            yield from self._of_kind(kind, aims)
        yield from self._for_open_branches()
        for kind in [] if is_cheap else kinds:
            if self._trier.affords(1):
                yield from self._of_kind(kind, aims)

    def _of_kind(self, kind: Kind, aims: Mapping[Subject, Sequence[Scalar]]) -> Iterator[DataSet]:
        self._error = None
        widest = dict.fromkeys(self._free, 0)
        data = self._attempt(kind, widest, aims) if kind.is_bold and self._rungs != widest else None
        data = data or self._narrowed(kind, aims)
        if data:
            self._coverage.add_branches(data)
            yield data
        elif self._error:
            self._note(f"The data set of {kind.name} was dropped, as even its narrowest form is undefined")

    def _narrowed(self, kind: Kind, aims: Mapping[Subject, Sequence[Scalar]]) -> DataSet | None:
        """The first kind finds the ranges from which the others start."""
        last = {symbol: len(rungs) - 1 for symbol, rungs in self._ladders.items()}
        rungs = self._rungs
        while not (data := self._attempt(kind, rungs, aims)):
            if rungs == last:
                return None
            step = 1 if self._trier.affords_a_probe() else max(last.values())
            rungs = {symbol: min(rung + step, last[symbol]) for symbol, rung in rungs.items()}
        if kind not in (EXTREMES, MIXED) or rungs == self._rungs:
            return data
        # One input is often to blame for all, as an index is.
        for symbol in rungs if len(rungs) > 1 else ():
            if rungs[symbol] and self._trier.affords(1) and (wider := self._attempt(kind, {**rungs, symbol: 0}, aims)):
                data, rungs = wider, {**rungs, symbol: 0}
        self._rungs = rungs
        narrowed = [(symbol, self._ladders[symbol][rung]) for symbol, rung in rungs.items() if rung]
        if narrowed:
            listed = ", ".join(f"{symbol.label} to [{low}, {high}]" for symbol, (low, high) in narrowed)
            self._note(f"The further data was narrowed, {listed}, as wider data leaves the program undefined")
        return data

    def _for_open_branches(self) -> Iterator[DataSet]:
        """Each gets a few tries. A set is kept if it reaches anything new, which may open more branches."""
        tried: set[Branch] = set()
        request = self._first.request
        while untried := [each for each in self._coverage.open_branches(request) if each not in tried]:
            # Large values meet a clamp by themselves, and only the right value chooses an arm.
            branch = min(untried, key=lambda each: not _is_choice(each))
            tried.add(branch)
            aims = Aims(request).branch(branch).found()
            for fill in AIMED if any(symbol in aims for symbol in self._free) else ():
                if not self._trier.affords_a_search(_is_choice(branch)):
                    return
                kind = Kind(f"values aimed at {describe(branch)}", fill)
                data = self._attempt(kind, dict.fromkeys(self._free, 0), aims)
                is_new = bool(data and self._coverage.add_branches(data))
                self._trier.note_search(is_new)
                if data and is_new:
                    yield data
                if branch in self._coverage.reached:
                    break

    def _attempt(self, kind: Kind, rungs: Rungs, aims: Mapping[Subject, Sequence[Scalar]]) -> DataSet | None:
        self._number += 1
        ranges = {symbol: self._ladders[symbol][rung] for symbol, rung in rungs.items()}
        request = self._filled(kind, ranges, aims)
        try:
            return self._trier.data_set(f"the data set of {kind.name}", request, self._coverage)
        except HalideError as error:
            self._error = error
            return None

    def _filled(
        self, kind: Kind, ranges: Mapping[ImageSymbol, Range], aims: Mapping[Subject, Sequence[Scalar]]
    ) -> Request:
        request = self._first.request
        arrays = all_buffers(request, request.outputs)
        for symbol, span in ranges.items():
            random = np.random.default_rng([zlib.crc32(symbol.label.encode()), self._number])
            array = copy_of(arrays[symbol])
            array.data[...] = kind.fill(Canvas(symbol.type, array.data, span, aims.get(symbol, ()), random))
            arrays[symbol] = array
        buffers = request.program.buffers
        outputs = {func: tuple(arrays[image.symbol] for image in images) for func, images in buffers.items()}
        return replace(request, inputs={symbol: arrays[symbol] for symbol in request.inputs}, outputs=outputs)

    def _note(self, sentence: str) -> None:
        assert self._error
        place = f" See {self._error.source}." if self._error.source else ""
        self._notes.append(f"{sentence}: {self._error.message}{place}")


def _is_choice(branch: Branch) -> bool:
    return branch.fork is None or branch.fork.node.name in CHOICES
