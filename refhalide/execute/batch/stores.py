"""Running one Store over a batch: cut it into pieces, count them, and compute each with whole-array operations."""

import math
from typing import Any

import numpy as np

from refhalide.execute.batch.formula import Evaluation, Formula
from refhalide.execute.batch.indices import spelled_out
from refhalide.execute.batch.pieces import Piece, Scattered, cut
from refhalide.execute.batch.state import Batch, CannotDefer, conjunction
from refhalide.execute.batch.storage import Access
from refhalide.execute.batch.survey import NeedsStepping, accumulation
from refhalide.execute.evaluation import Values, as_index
from refhalide.execute.machine import Machine
from refhalide.lower.statements import Store
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.terms import TRUE

_UFUNCS: dict[str, np.ufunc] = {"add": np.add, "sub": np.subtract, "min": np.minimum, "max": np.maximum}


class BatchStore:
    def __init__(self, machine: Machine, batch: Batch, store: Store, accumulates: bool) -> None:
        self._batch, self._stats, stage = batch, machine.stats, store.stage
        self._func = stage.function.symbol
        self._point = {var: machine.slot(value) for var, value in store.point.items()}
        self._live, self._loads, self._effective = (
            [machine.slot(part) for part in alg.conjuncts(condition)]
            for condition in (store.live, store.loads, store.takes_effect)
        )
        folding = accumulation(store) if accumulates else None
        self._ufunc = _UFUNCS[folding[0]] if folding else None
        self._site = [machine.bind(term) for term in stage.site]
        self._results = [machine.bind(term) for term in ([folding[1]] if folding else stage.values)]
        self._conditions = [machine.bind(alg.both(store.enabled, defined)) for defined in stage.defined]
        self._formula = Formula([*self._site, *self._results, *self._conditions], machine.sanitize)
        self._loaded = [*self._formula.loaded, *[self._func] * accumulates]
        self._is_conditional = any(condition is not TRUE for condition in self._conditions)

    def run(self, values: Values) -> None:
        batch = self._batch
        masks = [*batch.masks, *[values[slot] for slot in self._live]]
        loads, effective = [values[slot] for slot in self._loads], [values[slot] for slot in self._effective]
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
        batch, size, deferral = self._batch, math.prod(piece.shape), self._batch.deferral

        def count() -> None:
            self._stats[self._func].stores += 0 if self._is_conditional else size
            for target in self._loaded if has_loads else ():
                self._stats[target].loads += size

        batch.count(count)
        if not has_effect and not self._is_conditional and not self._formula.has_effects:
            return
        point = {var: piece.local(values[slot]) for var, slot in self._point.items()}
        evaluation = Evaluation(self._formula, batch, piece, point, has_loads)
        if evaluation.is_carried(self._site):
            raise CannotDefer
        site = [evaluation.index(term) for term in self._site]
        storage = batch.storage[self._func]
        index, outside = storage.locate(site, piece)
        if outside is not None or any(evaluation.junk(term) is not None for term in self._site):
            raise NeedsStepping
        if self._ufunc:
            self._accumulate(evaluation, piece, index, has_effect)
            return
        in_turn, shape = deferral is not None, piece.shape[deferral is not None :]
        targets = [Access(array, index, piece.shape, in_turn, full=True) for array in storage.arrays]
        shadows = [Access(array, index, piece.shape, in_turn, full=True) for array in storage.junk]
        tags = [
            (Access(array, index, piece.shape, in_turn, full=True), evaluation.by_turn(spelled_out(site[d])))
            for d, array in storage.tags.items()
        ]
        results = [evaluation.getter(term) for term in self._results]
        conditions = [evaluation.getter(term) for term in self._conditions]
        is_plain, advance = (
            len(results) == 1 and not shadows and not self._is_conditional and has_effect,
            evaluation.advance,
        )

        def store(turn: int) -> None:
            advance(turn)
            if is_plain:
                targets[0].write(turn, results[0](turn))
                return
            # A Tuple's elements may be views of one another, so all are taken before any is stored.
            taken = [np.array(result(turn)) if len(results) > 1 else result(turn) for result in results]
            wheres = [condition(turn) for condition in conditions]
            if self._is_conditional:
                if any(evaluation.junk(term, turn) is not None for term in self._conditions):
                    raise NeedsStepping
                wheres = [np.array(where) for where in wheres]
                stored = np.logical_or.reduce([np.broadcast_to(where, shape) for where in wheres])
                self._stats[self._func].stores += int(np.count_nonzero(stored))
            junks = [evaluation.junk(term, turn) for term in self._results]
            for element in range(len(results)) if has_effect else ():
                writes = [(targets[element], taken[element]), *[(access, tag(turn)) for access, tag in tags]]
                writes += [(shadows[element], False if junks[element] is None else junks[element])] if shadows else []
                for access, value in writes:
                    access.write(
                        turn, np.where(wheres[element], value, access.read(turn)) if self._is_conditional else value
                    )

        if deferral and isinstance(piece, Piece):
            start = piece.starts[deferral.axis]
            deferral.jobs.append((start, start + piece.shape[0], store))
        else:
            store(0)

    def _accumulate(self, evaluation: Evaluation, piece: Piece | Scattered, index: list[Any], has_effect: bool) -> None:
        """`ufunc.at` goes through its indices in order, which is the order of the loops."""
        assert self._ufunc is not None
        storage, where = self._batch.storage[self._func], evaluation.getter(self._conditions[0])(0)
        if evaluation.junk(self._conditions[0]) is not None:
            raise NeedsStepping

        def in_order(value: Any) -> Any:
            spread = np.broadcast_to(value, piece.shape)
            return spread[np.broadcast_to(where, piece.shape)] if self._is_conditional else spread.ravel()

        items, array = in_order(evaluation.getter(self._results[0])(0)), storage.arrays[0]
        self._stats[self._func].stores += len(items) * self._is_conditional
        if not has_effect:
            return
        order = sorted(range(array.ndim), key=lambda d: -array.strides[d])
        if (dense := array.transpose(order)).flags.c_contiguous:
            offsets = sum(
                [
                    as_index(spelled_out(each)) * (stride // array.itemsize)
                    for each, stride in zip(index, array.strides, strict=True)
                ]
            )
            self._ufunc.at(dense.reshape(-1), in_order(offsets), items)
        else:
            self._ufunc.at(array, tuple([in_order(spelled_out(each)) for each in index]), items)
        if (junk := evaluation.junk(self._results[0])) is not None:
            spoiled = in_order(junk)
            storage.junk[0][tuple([in_order(spelled_out(each))[spoiled] for each in index])] |= spoiled.any()
