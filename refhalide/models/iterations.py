"""The loop nest's iterations without their data. Loops, guards and most addresses depend on no pixel."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from refhalide.execute import buffers
from refhalide.execute.evaluation import Binding, constant_value, step_for
from refhalide.ir.program import Array, Request
from refhalide.ir.schedule import LoopKind
from refhalide.lower import statements as st
from refhalide.lower.graph import Target
from refhalide.lower.lowering import lower
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.terms import Term, make, walk

_MOST_POINTS = 1 << 21


@dataclass(frozen=True)
class Run:
    """A request's loop nest, with its sizes and Params known. `outputs` are enlarged as the replay's are."""

    request: Request
    nest: st.LoopNest
    outputs: buffers.Outputs
    bind: Binding

    @staticmethod
    def of(request: Request, binding: type[Binding] = Binding) -> "Run":
        nest = lower(request.program)
        outputs = request.outputs if request.supplied else buffers.enlarged(nest, request)
        everything = buffers.all_buffers(request, outputs)
        buffers.check_buffers(nest, request, outputs, Binding(everything, request.params))
        return Run(request, nest, outputs, binding(everything, request.params))

    def arrays(self) -> dict[Target, Array]:
        """Of the inputs and outputs. One element of a Tuple stands for all."""
        found: dict[Target, Array] = {func: arrays[0] for func, arrays in self.outputs.items()}
        found.update(self.request.inputs.items())
        return found

    def body(self) -> st.Block:
        """With each specialization decided."""

        def decided(statement: st.Statement) -> st.Block | None:
            if isinstance(statement, st.If) and (condition := self.bind(statement.condition)).op == "const":
                return st.rewritten(statement.then if condition.data else statement.otherwise, decided)
            return [] if isinstance(statement, st.Check | st.Prefetch) else None

        return st.rewritten(self.nest.body, decided)

    def placed(self, store: st.Store, terms: Sequence[Term]) -> list[Term]:
        """A stage's terms in terms of the loops."""
        at_point = alg.Substitution({var: self.bind(value) for var, value in store.point.items()})
        return [self.bind(at_point(self.bind(term))) for term in terms]

    def fixed_reads(self, store: st.Store) -> list[Term]:
        """Reads of an input at a point that no loop moves. `work` lacks them, since binding puts in their values."""
        stage = store.stage
        terms = walk([store.enabled, *stage.site, *stage.values, *stage.defined])
        loads = [make("load", t.type, tuple(self.placed(store, t.args)), t.data) for t in terms if t.op == "load"]
        return [load for load in dict.fromkeys(loads) if not load.reads]

    def work(self, store: st.Store) -> list[Term]:
        """The terms of a store that depend on memory, operands first."""
        stage = store.stage
        roots = self.placed(store, [store.enabled, *stage.site, *stage.values, *stage.defined])
        return [term for term in walk(roots) if term.reads]


class Iterations:
    """Many at once. A value is a number, or an array with a row for each iteration and a column for each lane."""

    def __init__(self, bind: Binding, variables: Mapping[Term, Any] = {}, rows: int = 1, lanes: int = 1) -> None:
        self.variables, self.rows, self.lanes = variables, rows, lanes
        self._bind = bind
        self._known = dict(variables)

    def of(self, term: Term) -> Any:
        return self._value(self._bind(term))

    def _value(self, term: Term) -> Any:
        if term not in self._known:
            args = [self._value(arg) for arg in term.args]
            self._known[term] = constant_value(term) if term.op == "const" else step_for(term, range(len(args)))(args)
        return self._known[term]

    def spread(self, value: Any) -> NDArray[Any]:
        return np.broadcast_to(value, (self.rows, self.lanes))

    def at(self, var: Term, value: Any) -> "Iterations":
        return Iterations(self._bind, {**self.variables, var: value}, self.rows, self.lanes)

    def picked(self, rows: Any) -> "Iterations":
        """These rows, by number."""
        kept = {var: value[rows] if np.ndim(value) else value for var, value in self.variables.items()}
        return Iterations(self._bind, kept, len(rows), self.lanes)

    def trips(self, loop: st.For) -> NDArray[np.int64]:
        """For each row."""
        counts = self.spread(self.of(loop.max) - self.of(loop.min) + 1)
        return np.asarray(np.maximum(0, counts.max(axis=1, initial=0)))

    def where(self, condition: Any) -> Iterator["Iterations"]:
        """As in the replay, lanes that disagree on a condition run one at a time."""
        holds = self.spread(condition)
        together = np.asarray(holds.all(axis=1))
        if together.any():
            yield self if together.all() else self.picked(np.flatnonzero(together))
        if self.lanes > 1 and (alone := holds & ~together[:, None]).any():
            kept = {var: self.spread(value)[alone][:, None] for var, value in self.variables.items()}
            yield Iterations(self._bind, kept, int(alone.sum()))

    def inside(self, loop: st.For, as_lanes: bool = True) -> Iterator["Iterations"]:
        """In order, and in pieces that bound the memory."""
        trips = self.trips(loop)
        is_vector = as_lanes and loop.loop.kind is LoopKind.VECTORIZED
        widest = int(trips.max(initial=0))
        share = max(1, _MOST_POINTS // max(1, widest * self.lanes))
        for first in range(0, self.rows if widest else 0, share):
            rows = np.arange(first, min(first + share, self.rows))
            part = self if len(rows) == self.rows else self.picked(rows)
            inner = part._widened(loop, widest) if is_vector else part._repeated(loop, trips[rows])
            if inner.lanes > 1:
                yield from inner.where(inner.of(loop.var) <= inner.of(loop.max))
            elif inner.rows:
                yield inner

    def entering(self, statement: st.Statement, as_lanes: bool = True) -> Iterable["Iterations"]:
        """The iterations that run the statement's body."""
        if isinstance(statement, st.For):
            return self.inside(statement, as_lanes)
        return self.where(self.of(statement.condition)) if isinstance(statement, st.If) else [self]

    def _repeated(self, loop: st.For, trips: NDArray[np.int64]) -> "Iterations":
        inner = self.picked(np.repeat(np.arange(self.rows), trips))
        offsets = np.arange(inner.rows) - np.repeat(np.cumsum(trips) - trips, trips)
        return inner.at(loop.var, inner.of(loop.min) + offsets[:, None])

    def _widened(self, loop: st.For, width: int) -> "Iterations":
        def wide(value: Any) -> Any:
            return np.repeat(value, width, axis=1) if np.ndim(value) and value.shape[1] > 1 else value

        inner = Iterations(self._bind, {v: wide(x) for v, x in self.variables.items()}, self.rows, self.lanes * width)
        return inner.at(loop.var, inner.spread(inner.of(loop.min) + np.arange(inner.lanes) % width))
