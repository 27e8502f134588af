"""How each loop of a nest can be batched, and whether that is worth it."""

import enum
import math
from dataclasses import dataclass, field

from refhalide.execute.evaluation import Binding
from refhalide.ir.expr import FuncSymbol
from refhalide.ir.schedule import LoopKind, Role
from refhalide.ir.types import F32, F64
from refhalide.lower import statements as st
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.intervals import Span, sweep
from refhalide.symbolic.terms import TRUE, Term, walk

# Points in a batch, per store: enough to hide the cost of planning, and few enough to stay in cache.
BATCH_POINTS = 1 << 20
MOST_AXES = 32
# A batch grows with the number of its stores only this far, which bounds its memory.
_MOST_STORES = 8
# Below this many points in a step, a reduction is faster as one `ufunc.at` than as a step at a time.
_FEW_POINTS = 512
# Rough costs, in units of one scalar operation of the stepping engine.
_STEP, _PLAN, _PLANNED_TERM = 12, 250, 12


class Mode(enum.Enum):
    """How a loop's iterations are run."""

    TOGETHER = "the iterations are independent, and become an axis"
    ACCUMULATED = "they become an axis, and the store folds their values in, in order"
    DEFERRED = "they are planned as an axis, and what carries over between them then runs one at a time"
    IN_TURN = "each is planned and run on its own"


@dataclass
class Summary:
    """Of one run of a block. `unallocated` are the Funcs that it computes into storage from outside."""

    points: float = 0
    stores: int = 0
    stepping_cost: float = 0
    planning_cost: float = 0
    depth: int = 0
    unallocated: set[FuncSymbol] = field(default_factory=set)
    allocates: bool = False
    is_sequential: bool = False


@dataclass(frozen=True)
class Plan:
    """How to run one loop. `carried` are the Funcs through which an iteration can depend on an earlier one."""

    mode: Mode
    points_per_iteration: float
    carried: frozenset[FuncSymbol]


class Survey:
    """Plans every loop of a nest, and estimates what each engine would cost."""

    def __init__(self, body: st.Block, bind: Binding) -> None:
        self.plans: dict[st.For, Plan] = {}
        self.accumulating: set[st.Store] = set()
        # Concurrent loops over a reduction whose iterations may touch one site.
        self.racing: set[st.For] = set()
        self.skips_stores = False
        self.can_batch = True
        # Whether the counts of loads and stores follow from the sizes alone.
        self.can_count = True
        self._bind = bind
        self._ranges: dict[Term, Span] = {}
        self._around: list[tuple[st.For, float]] = []
        self._folded: set[FuncSymbol] = set()
        self.whole = self._block(body)
        self.can_batch &= self.whole.depth <= MOST_AXES
        self.can_count &= self.whole.depth <= MOST_AXES

    @property
    def pays(self) -> bool:
        """Whether the batch engine is expected to be the faster one."""
        return self.whole.planning_cost < self.whole.stepping_cost

    @property
    def cost(self) -> float:
        """Of a small replay, on the engine that it would take."""
        return self.whole.planning_cost if self.can_batch and self.pays else self.whole.stepping_cost

    def _block(self, body: st.Block) -> Summary:
        total = Summary()
        for part in [self._statement(statement) for statement in body]:
            total.points += part.points
            total.stores += part.stores
            total.stepping_cost += part.stepping_cost
            total.planning_cost += part.planning_cost
            total.depth = max(total.depth, part.depth)
            total.unallocated |= part.unallocated
            total.allocates |= part.allocates
            total.is_sequential |= part.is_sequential
        return total

    def _statement(self, statement: st.Statement) -> Summary:
        match statement:
            case st.For():
                return self._for(statement)
            case st.If():
                condition = self._bind(statement.condition)
                is_false = condition.op == "const" and not condition.data
                return self._block(statement.otherwise if is_false else statement.then)
            case st.Realize(function=function):
                self.can_batch &= not (function.schedule.memoized or function.schedule.is_reuse_buffer)
                self.can_count &= not function.schedule.memoized
                if statement.folds:
                    self._folded.add(function.symbol)
                summary = self._block(statement.body)
                summary.unallocated.discard(function.symbol)
                summary.allocates = True
                # Every iteration in a batch gets its own allocation, however little of it is stored to.
                allocated = math.prod(self._at_most(self._bind(size)) for size in statement.extents)
                summary.points = max(summary.points, allocated)
                return summary
            case st.Produce():
                summary = self._block(statement.body)
                summary.unallocated.add(statement.function.symbol)
                return summary
            case st.Consume():
                return self._block(statement.body)
            case st.Store():
                return self._store(statement)
        return Summary()

    def _store(self, store: st.Store) -> Summary:
        stage = store.stage
        terms = walk([*stage.site, *stage.values, *stage.defined, store.enabled])
        self.can_batch &= not any(term.op == "print" for term in terms)
        self.skips_stores |= any(defined is not TRUE for defined in stage.defined)
        self.can_count &= all(self._bind(each) is TRUE for each in (store.enabled, *stage.defined))
        own = [loop for loop, _ in self._around if stage.function.symbol in loop.writes]
        ordered = [loop for loop in own if loop.loop.role is Role.ORDERED_REDUCTION]
        if ordered and accumulation(store) and stage.function.symbol not in self._folded:
            width = math.prod(count for loop, count in self._around if loop not in ordered)
            scatters = any(index.free - {stage.variables[name] for name in stage.pure.values()} for index in stage.site)
            if (scatters or width < _FEW_POINTS) and _innermost_store(ordered[0]) is store:
                self.accumulating.add(store)
        return Summary(1, 1, _STEP + len(terms), _PLAN + _PLANNED_TERM * len(terms))

    def _at_most(self, size: Term) -> float:
        """The most that an extent can be in the loops around it."""
        limit = alg.upper_limit(size)
        return max(1.0, min(limit, alg.upper_limit(sweep([(size, size)], self._ranges)[0][1]), 2.0**31))

    def _for(self, loop: st.For) -> Summary:
        low, high = self._bind(loop.min), self._bind(loop.max)
        count = self._at_most(alg.extent(low, high))
        self._ranges[loop.var] = sweep([(low, high)], self._ranges)[0]
        self._around.append((loop, count))
        body = self._block(loop.body)
        self._around.pop()
        del self._ranges[loop.var]

        is_ordered = loop.loop.role is Role.ORDERED_REDUCTION
        store = _innermost_store(loop)
        if not loop.loop.kind.is_ordered and body.unallocated:
            self.can_batch = False
        elif not loop.loop.kind.is_ordered and is_ordered and not (store and store.atomic):
            self.can_batch &= not any(isinstance(each, st.Store) and each.atomic for each in st.within(loop.body))
            self.racing.add(loop)
        if is_ordered and store in self.accumulating:
            mode = Mode.ACCUMULATED
        elif not is_ordered and not body.unallocated:
            mode = Mode.TOGETHER
        else:
            mode = Mode.IN_TURN if body.allocates or body.is_sequential else Mode.DEFERRED
        points_per_store = body.points / min(max(1, body.stores), _MOST_STORES)
        self.plans[loop] = Plan(mode, max(1, points_per_store), frozenset([*body.unallocated, *loop.writes]))

        if mode is Mode.DEFERRED:
            body.planning_cost += count * body.planning_cost / _PLAN
        elif mode is Mode.IN_TURN:
            body.planning_cost *= count
        body.stepping_cost *= 1 + count / 4 if loop.loop.kind is LoopKind.VECTORIZED else count
        body.points *= count
        body.depth += 1
        body.is_sequential |= mode is not Mode.TOGETHER
        return body


def _innermost_store(loop: st.For) -> st.Store | None:
    """The store at the bottom of a loop, if that is all that the loop does."""
    statement: st.Statement = loop
    while isinstance(statement, st.For | st.If):
        body = statement.body if isinstance(statement, st.For) else statement.then
        if len(body) != 1:
            return None
        statement = body[0]
    return statement if isinstance(statement, st.Store) else None


def accumulation(store: st.Store) -> tuple[str, Term] | None:
    """The operator and the item, if the store is `f[site] = f[site] op item` and numpy can do that in order."""
    stage = store.stage
    value = stage.values[0]
    if value.type.is_float and value.type not in (F32, F64):
        return None
    operators = ("add", "sub") if value.type.is_float else ("add", "sub", "min", "max")
    if len(stage.values) > 1 or value.op not in operators or value.type.is_bool or len(value.args) != 2:
        return None
    own, item = value.args if value.op == "sub" or _is_own(store, value.args[0]) else value.args[::-1]
    others = walk([item, *stage.site, store.enabled])
    plain = stage.defined[0] is TRUE and store.loads is TRUE and _is_own(store, own) and list(own.args) == stage.site
    return (value.op, item) if plain and not any(_is_own(store, term) for term in others) else None


def _is_own(store: st.Store, term: Term) -> bool:
    return term.op == "load" and term.data[0] is store.stage.function.symbol
