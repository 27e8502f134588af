"""A store's terms, evaluated over one piece, along with where their values are poison."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any, cast

import numpy as np

from refhalide.execute.batch.faults import FaultAt
from refhalide.execute.batch.indices import Affine, Clamped, in_closed_form, materialized
from refhalide.execute.batch.pieces import Piece, Scattered
from refhalide.execute.batch.state import Batch, CannotDefer
from refhalide.execute.batch.storage import Access
from refhalide.execute.evaluation import as_index, constant_value, step_for, typed
from refhalide.ir.operators import EFFECTS
from refhalide.kernels.table import kernel_for
from refhalide.lower.graph import Target
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.terms import Term, walk

ByTurn = Callable[[int], Any]
_MOST_NESTED_CALLS = 200


class Formula:
    """The terms in order, each with the operands that nothing after it needs, so that their arrays can be freed."""

    def __init__(self, roots: Sequence[Term], sanitize: bool) -> None:
        self.terms = walk(roots)
        self.sanitize = sanitize
        self.loaded = [term.data[0] for term in self.terms if term.op == "load" and term.reads]
        self.is_shallow = len(self.terms) < _MOST_NESTED_CALLS
        self.has_effects = any(term.op in EFFECTS for term in self.terms)
        plain = [term for term in self.terms if term.args and term.op != "load" and term.op not in EFFECTS]
        self.steps = {term: step_for(term, range(len(term.args))) for term in plain}
        last_use = {arg: term for term in self.terms for arg in term.args if arg.reads and arg not in roots}
        self.uses = Counter([*roots, *(arg for term in self.terms for arg in term.args)])
        self.spent: dict[Term, list[Term]] = {}
        for arg, user in last_use.items():
            self.spent.setdefault(user, []).append(arg)


class Evaluation:
    """Everything is computed at once, except what reads a Func that a deferred loop writes: `advance` does that."""

    def __init__(
        self, formula: Formula, batch: Batch, piece: Piece | Scattered, point: Mapping[Term, Any], has_loads: bool
    ) -> None:
        # Where each load reads, if races are looked for.
        self.reads: list[tuple[Target, Sequence[Any]]] = []
        self._formula = formula
        self._batch = batch
        self._piece = piece
        self._has_loads = has_loads
        self._values: dict[Term, Any] = dict(point)
        self._poison: dict[Term, Any] = {}
        self._carried: set[Term] = set()
        self._later: dict[Term, ByTurn] = {}
        self._is_deferred = batch.deferral is not None
        carried_funcs = batch.deferral.carried if batch.deferral else ()
        for term in formula.terms:
            if term.op == "const":
                self._values[term] = constant_value(term)
            elif term.op == "symbol":
                continue
            elif carried_funcs and (
                (term.op == "load" and term.data[0] in carried_funcs) or self.is_carried(term.args)
            ):
                if term.op == "load" and self.is_carried(term.args):
                    raise CannotDefer
                self._later[term] = self._load(term, True) if term.op == "load" else self._operation(term, True)
                self._carried.add(term)
            else:
                self._values[term] = self._now(term)
                for spent in formula.spent.get(term, ()):
                    del self._values[spent]

    def _now(self, term: Term) -> Any:
        if term.op == "load":
            return self._load(term, False)(0)
        if alg.is_index(term):
            closed = in_closed_form(term, [self._values[arg] for arg in term.args])
            if closed is not None:
                return closed
        return self._operation(term, False)(0)

    def advance(self, turn: int) -> None:
        """Computes the loop-carried terms for one iteration of the deferred loop."""
        values = self._values
        for term, compute in self._later.items():
            values[term] = compute(turn)

    def is_carried(self, terms: Sequence[Term]) -> bool:
        """Whether any of the terms depends on an earlier iteration of the deferred loop."""
        return not self._carried.isdisjoint(terms)

    def index(self, term: Term) -> Any:
        """The term's value as an index, in closed form where it has one."""
        value = self._values[term]
        return value if value.__class__ in (Affine, Clamped) else as_index(value)

    def by_turn(self, value: Any, in_turn: bool = True) -> ByTurn:
        """A value that is known for the whole piece, as one iteration of the deferred loop sees it."""
        if not (in_turn and self._is_deferred and value.__class__ is np.ndarray and value.ndim):
            return lambda turn: value
        rows = value if len(value) > 1 else np.broadcast_to(value, (self._piece.shape[0], *value.shape[1:]))
        return cast(ByTurn, rows.__getitem__)

    def getter(self, term: Term, in_turn: bool = True) -> ByTurn:
        """The term's value in its own numpy type."""
        values = self._values
        if term in self._carried:
            # With one user, it can be computed when asked for, which saves a good part of each iteration.
            if self._formula.uses[term] == 1 and not self._batch.tracks_poison and self._formula.is_shallow:
                return self._later.pop(term)
            return lambda turn: values[term]
        return self.by_turn(typed(term, materialized(values[term])), in_turn)

    def poison(self, term: Term, turn: int | None = None) -> Any:
        """Where the term's value is poison, or None if it is good throughout."""
        poison = self._poison.get(term)
        return poison if poison is None or turn is None or term in self._carried else self.by_turn(poison)(turn)

    def _operation(self, term: Term, in_turn: bool) -> ByTurn:
        if not term.reads:
            value = self._formula.steps[term]([materialized(self._values[arg]) for arg in term.args])
            return lambda turn: value
        getters = [self.getter(arg, in_turn) for arg in term.args]
        types = tuple([arg.type for arg in term.args])
        kernel = self._effect(term) if term.op in EFFECTS else kernel_for(term.op, term.type, types)
        if not self._batch.tracks_poison and len(getters) == 2:
            left, right = getters
            return lambda turn: kernel(left(turn), right(turn))
        if not self._batch.tracks_poison and len(getters) == 1:
            only = getters[0]
            return lambda turn: kernel(only(turn))

        def compute(turn: int) -> Any:
            operands = [getter(turn) for getter in getters]
            if self._poison:
                poisons = [self.poison(arg, turn if in_turn else None) for arg in term.args]
                self._poison[term] = _propagated(term, operands, poisons)
            return kernel(*operands)

        return compute

    def _effect(self, term: Term) -> Callable[..., Any]:
        def checked(first: Any, second: Any, *rest: Any) -> Any:
            if term.op == "require":
                holds = first
            else:
                holds = (second <= first) & (first <= rest[0]) if self._formula.sanitize else True
            poison = self._poison.get(term)
            holds = holds if poison is None else holds | poison
            if not np.all(holds):
                raise FaultAt(np.logical_not(holds))
            return second if term.op == "require" else first

        return checked

    def _load(self, term: Term, in_turn: bool) -> ByTurn:
        target, element = term.data
        piece = self._piece
        poisons = self._poison
        if not self._has_loads and term.reads:
            if self._batch.tracks_poison:
                poisons[term] = np.True_
            return lambda turn: term.type.dtype.type(0)
        point = [self.index(arg) for arg in term.args]
        storage, plain_point = self._batch.storage[target].without_clamps(point)
        index, outside = storage.locate(plain_point, piece)
        inherited = _either([poisons.get(arg) for arg in term.args])
        if outside is not None and np.any(wrong := outside if inherited is None else outside & ~inherited):
            raise FaultAt(wrong)
        if self._batch.race_logs:
            self.reads.append((target, index))
        read = Access(storage.arrays[element], index, piece.shape, in_turn).reader()
        if not storage.poison and inherited is None:
            return read
        shadow = Access(storage.poison[element], index, piece.shape, in_turn) if storage.poison else None
        tags = [
            (Access(array, index, piece.shape, in_turn), self.by_turn(materialized(point[d]), in_turn))
            for d, array in storage.tags.items()
        ]
        from_index = self.by_turn(inherited, in_turn)

        def load(turn: int) -> Any:
            found = [from_index(turn), shadow.read(turn) if shadow else None]
            found += [held.read(turn) != wanted(turn) for held, wanted in tags]
            poison = _either([each for each in found if each is not None and each.any()])
            if poison is not None or term in poisons:
                poisons[term] = None if poison is None else np.array(poison)
            return read(turn)

        return load


def _either(poisons: Sequence[Any]) -> Any:
    present = [poison for poison in poisons if poison is not None]
    return reduce(np.logical_or, present) if present else None


def _propagated(term: Term, operands: Sequence[Any], poisons: Sequence[Any]) -> Any:
    """Poison follows the operands, except from an arm that is not chosen."""
    if term.op not in ("select", "mux") or all(poison is None for poison in poisons[1:]):
        return _either(poisons)
    arms = [np.False_ if poison is None else poison for poison in poisons[1:]]
    cases = [operands[0] == (1 if term.op == "select" else i) for i in range(len(arms) - 1)]
    poison = _either([poisons[0], np.select(cases, arms[:-1], arms[-1]) if cases else arms[0]])
    return poison if poison.any() else None
