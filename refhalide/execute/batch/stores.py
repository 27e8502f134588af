"""Running one Store over a batch: cut it into pieces, count them, and compute each with whole-array operations."""

import math
from typing import Any

import numpy as np

from refhalide.execute.batch.faults import FaultAt, Locator, NeedsStepping
from refhalide.execute.batch.formula import Evaluation, Formula
from refhalide.execute.batch.indices import materialized
from refhalide.execute.batch.pieces import Piece, Scattered, cut
from refhalide.execute.batch.state import Batch, CannotDefer, conjunction
from refhalide.execute.batch.storage import Access
from refhalide.execute.batch.survey import accumulation
from refhalide.execute.evaluation import Values, as_index
from refhalide.execute.machine import Machine
from refhalide.lower.statements import Store
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.terms import TRUE

_UFUNCS: dict[str, np.ufunc] = {"add": np.add, "sub": np.subtract, "min": np.minimum, "max": np.maximum}


class BatchStore:
    """A compiled Store. With `accumulates`, it is a reduction that `ufunc.at` folds in."""

    def __init__(self, machine: Machine, batch: Batch, store: Store, accumulates: bool) -> None:
        self._batch = batch
        self._stats = machine.stats
        self._locator = Locator(machine, store)
        stage = store.stage
        self._func = stage.function.symbol
        self._point = {var: machine.slot(value) for var, value in store.point.items()}
        self._live = [machine.slot(part) for part in alg.conjuncts(store.live)]
        self._loads = [machine.slot(part) for part in alg.conjuncts(store.loads)]
        self._effective = [machine.slot(part) for part in alg.conjuncts(store.takes_effect)]
        folding = accumulation(store) if accumulates else None
        self._ufunc = _UFUNCS[folding[0]] if folding else None
        self._site = [machine.bind(term) for term in stage.site]
        self._results = [machine.bind(term) for term in ([folding[1]] if folding else stage.values)]
        self._conditions = [machine.bind(alg.both(store.enabled, defined)) for defined in stage.defined]
        self._formula = Formula([*self._site, *self._results, *self._conditions], machine.sanitize)
        self._loaded = [*self._formula.loaded, self._func] if accumulates else self._formula.loaded
        self._is_conditional = any(condition is not TRUE for condition in self._conditions)

    def run(self, values: Values) -> None:
        """Runs the store for every active iteration of the batch."""
        batch = self._batch
        masks = [*batch.masks, *[values[slot] for slot in self._live]]
        loads = [values[slot] for slot in self._loads]
        effective = [values[slot] for slot in self._effective]
        controls = [*loads, *effective, *[values[slot] for slot in self._point.values()]]
        for target in {self._func, *self._loaded}:
            controls += [*batch.storage[target].mins, *batch.storage[target].extents]
        pieces = cut(batch.shape, masks, controls, batch.deferral.axis if batch.deferral else None)
        if pieces is not None and not (self._ufunc and len(pieces) > 1):
            for piece in pieces:
                self._run_piece(values, piece, all(map(piece.local, loads)), all(map(piece.local, effective)))
            return
        if batch.deferral:
            raise CannotDefer
        active, loading, taking = (conjunction(each) for each in (masks, loads, effective))
        for has_loads in (True, False):
            for has_effect in (True, False):
                if np.any(mask := active & (loading == has_loads) & (taking == has_effect)):
                    self._run_piece(values, Scattered(batch.shape, mask), has_loads, has_effect)

    def _run_piece(self, values: Values, piece: Piece | Scattered, has_loads: bool, has_effect: bool) -> None:
        batch = self._batch
        deferral = batch.deferral
        size = math.prod(piece.shape)

        def count() -> None:
            if not self._is_conditional:
                self._stats[self._func].stores += size
            if has_loads:
                for target in self._loaded:
                    self._stats[target].loads += size

        batch.count(count)
        if not has_effect and not self._is_conditional and not self._formula.has_effects:
            return
        point = {var: piece.local(values[slot]) for var, slot in self._point.items()}
        try:
            evaluation = Evaluation(self._formula, batch, piece, point, has_loads)
        except FaultAt as fault:
            raise self._locator.first(values, piece, fault.mask) from None
        if evaluation.is_carried(self._site):
            raise CannotDefer
        site = [evaluation.index(term) for term in self._site]
        storage = batch.storage[self._func]
        index, outside = storage.locate(site, piece)
        if outside is not None:
            raise self._locator.first(values, piece, outside)
        if any(evaluation.poison(term) is not None for term in self._site):
            raise NeedsStepping
        for log in [log for log in batch.race_logs if self._func in log.loop.writes]:
            reads = [(where, False) for target, where in evaluation.reads if target is self._func]
            log.note(self._locator, values, piece, storage.arrays[0].shape, [*reads, (index, True)])
        if self._ufunc:
            self._accumulate(evaluation, piece, index, has_effect)
            return
        in_turn = deferral is not None
        shape = piece.shape[1:] if in_turn else piece.shape
        targets = [Access(array, index, piece.shape, in_turn, full=True) for array in storage.arrays]
        shadows = [Access(array, index, piece.shape, in_turn, full=True) for array in storage.poison]
        tags = [
            (Access(array, index, piece.shape, in_turn, full=True), evaluation.by_turn(materialized(site[d])))
            for d, array in storage.tags.items()
        ]
        results = [evaluation.getter(term) for term in self._results]
        conditions = [evaluation.getter(term) for term in self._conditions]
        is_plain = len(results) == 1 and not shadows and not self._is_conditional and has_effect

        def store(turn: int) -> None:
            evaluation.advance(turn)
            if is_plain:
                targets[0].write(turn, results[0](turn))
                return
            # A Tuple's elements may be views of one another, so all are taken before any is stored.
            taken = [np.array(result(turn)) if len(results) > 1 else result(turn) for result in results]
            wheres = [condition(turn) for condition in conditions]
            if self._is_conditional:
                if any(evaluation.poison(term, turn) is not None for term in self._conditions):
                    raise NeedsStepping
                wheres = [np.array(where) for where in wheres]
                stored = np.logical_or.reduce([np.broadcast_to(where, shape) for where in wheres])
                self._stats[self._func].stores += int(np.count_nonzero(stored))
            if not has_effect:
                return
            poisons = [evaluation.poison(term, turn) for term in self._results]
            for element, where in enumerate(wheres):
                writes = [(targets[element], taken[element]), *[(access, tag(turn)) for access, tag in tags]]
                if shadows:
                    writes.append((shadows[element], False if poisons[element] is None else poisons[element]))
                for access, value in writes:
                    access.write(turn, np.where(where, value, access.read(turn)) if self._is_conditional else value)

        if deferral and isinstance(piece, Piece):
            start = piece.starts[deferral.axis]
            deferral.jobs.append((start, start + piece.shape[0], store))
        else:
            store(0)

    def _accumulate(self, evaluation: Evaluation, piece: Piece | Scattered, index: list[Any], has_effect: bool) -> None:
        """`ufunc.at` goes through its indices in order, which is the order of the loops."""
        assert self._ufunc is not None
        storage = self._batch.storage[self._func]
        where = evaluation.getter(self._conditions[0])(0)
        if evaluation.poison(self._conditions[0]) is not None:
            raise NeedsStepping

        def in_order(value: Any) -> Any:
            spread = np.broadcast_to(value, piece.shape)
            return spread[np.broadcast_to(where, piece.shape)] if self._is_conditional else spread.ravel()

        items = in_order(evaluation.getter(self._results[0])(0))
        array = storage.arrays[0]
        if self._is_conditional:
            self._stats[self._func].stores += len(items)
        if not has_effect:
            return
        order = sorted(range(array.ndim), key=lambda d: -array.strides[d])
        if (dense := array.transpose(order)).flags.c_contiguous:
            strides = [stride // array.itemsize for stride in array.strides]
            offsets = sum(as_index(materialized(each)) * stride for each, stride in zip(index, strides, strict=True))
            self._ufunc.at(dense.reshape(-1), in_order(offsets), items)
        else:
            self._ufunc.at(array, tuple([in_order(materialized(each)) for each in index]), items)
        if (poison := evaluation.poison(self._results[0])) is not None:
            spoiled = in_order(poison)
            storage.poison[0][tuple([in_order(materialized(each))[spoiled] for each in index])] |= spoiled.any()
