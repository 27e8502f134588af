"""Sliding windows: a Func stored outside a serial loop and computed inside it reuses earlier iterations' work.

    for x in [0, 7]:                      for x in [-2, 7]:
      let f: x in [x - 1, x + 1]            let f: x in [max(x + 1, -1), x + 1]
      produce f: ...                        produce f: ...
      consume f: ...                        if 0 <= x: consume f: ...

Outer loops go first. In each loop consumers go first, since a producer slides beneath their slid regions.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

from refhalide.ir.expr import FuncSymbol
from refhalide.ir.schedule import OUTERMOST
from refhalide.lower import statements as st
from refhalide.lower.definitions import Definitions, meanings_of
from refhalide.lower.imitation.windows import with_last_update_widened
from refhalide.lower.stages import Box, Stages
from refhalide.lower.windows import NoSlide, Window
from refhalide.support.wording import counted
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.intervals import Span
from refhalide.symbolic.monotonicity import step_bounds
from refhalide.symbolic.terms import TRUE, ZERO, Term, const

# A production is known by the names of its last region, which no rewrite changes.
_Key = tuple[Span, ...]


@dataclass
class _Storage:
    """What has been decided for the productions of one allocation."""

    dimensions: set[int] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)


def slide_windows(body: st.Block, stages: Stages) -> st.Block:
    if all(stages.functions[func].schedule.store is None for func in stages.realized):
        return body
    return _block(body, stages, Definitions({}), {})


def _block(body: st.Block, stages: Stages, expand: Definitions, stored: Mapping[FuncSymbol, _Storage]) -> st.Block:
    """`stored` has the Funcs that are allocated around the block, and have yet to be produced."""

    def rule(statement: st.Statement) -> st.Block | None:
        match statement:
            case st.Bounds():
                inner = Definitions(meanings_of(statement.regions), expand)
                return [st.inside(statement, lambda block: _block(block, stages, inner, stored))]
            case st.Realize(function=function) if function.schedule.store:
                storage = _Storage()
                inside = _block(statement.body, stages, expand, {**stored, function.symbol: storage})
                return [replace(statement, body=inside, notes=tuple(storage.notes))]
            case st.Produce() | st.Consume() if statement.function.symbol in stored:
                others = {func: each for func, each in stored.items() if func is not statement.function.symbol}
                return [st.inside(statement, lambda block: _block(block, stages, expand, others))]
            case st.For() if stored and statement.loop.name != OUTERMOST:
                slid = _Loop(statement, stages, expand).slid(stored)
                return [st.inside(slid, lambda block: _block(block, stages, expand, stored))]
        return None

    return st.rewritten(body, rule)


def _key(production: st.Produce) -> _Key:
    return tuple(production.regions[-1])


class _Loop:
    """The slides over one loop. Each is decided in view of those before it, and then the loop is rewritten once."""

    def __init__(self, loop: st.For, stages: Stages, expand: Definitions) -> None:
        self._loop = loop
        self._stages = stages
        self._outer = expand
        self._first = expand(loop.min)
        self._redefined: dict[Term, Term] = {}
        self._pinned: dict[Term, Term] = {}
        self._slides: dict[_Key, st.Slide] = {}
        self._limits: dict[_Key, list[tuple[int, Span]]] = defaultdict(list)
        self._starts: dict[_Key, tuple[FuncSymbol, Term]] = {}

    def slid(self, stored: Mapping[FuncSymbol, _Storage]) -> st.For:
        loop = self._loop
        found = [(each, path) for each, path in st.with_paths(loop.body) if isinstance(each, st.Produce)]
        found = [(each, path) for each, path in found if each.function.symbol in stored]
        for production, path in sorted(found, key=lambda pair: -self._stages.realized.index(pair[0].function.symbol)):
            storage = stored[production.function.symbol]
            try:
                window = Window(loop, production, path, self._stages, self._outer, self._redefined)
                storage.notes.append(self._slide(window, production, storage))
            except NoSlide as reason:
                storage.notes.append(f"It does not slide over {loop.title}: {reason}.")
        if not self._slides:
            return loop
        body = st.rewritten(loop.body, self._rewritten)
        start = self._earliest(self._starts)
        body = self._warming_up(body, dict(self._starts), start)
        return replace(loop, min=loop.min if start is self._first else start, body=body)

    def _slide(self, window: Window, production: st.Produce, storage: _Storage) -> str:
        loop, func = self._loop, production.function.symbol
        dimension, upwards = window.movement(storage.dimensions)
        trailing, leading = window.box[dimension][:: 1 if upwards else -1]
        # A consumer that starts early needs this window early too.
        consumers = {key: each for key, each in self._starts.items() if self._stages.graph.depends_on(each[0], func)}
        origin = self._earliest(consumers)
        start = _rewound_start(trailing, leading, upwards, loop.var, origin)
        is_rewound = start is not None and start is not origin and not window.inner_variables & start.free
        fresh = alg.add(alg.substitute(leading, loop.var, alg.add(loop.var, -1)), 1 if upwards else -1)
        if start and is_rewound:
            # Nothing is computed that the earliest consumer does not need.
            floor = alg.substitute(trailing, loop.var, self._earliest(self._starts))
            fresh = alg.maximum(fresh, floor) if upwards else alg.minimum(fresh, floor)
            self._starts[_key(production)] = func, start
        else:
            fresh = alg.select(alg.le(loop.var, origin), production.window[dimension][not upwards], fresh)
        self._redefined[production.regions[-1][dimension][not upwards]] = fresh
        self._pinned |= window.single_iterations
        self._slides[_key(production)] = st.Slide(loop.var, dimension, upwards, is_rewound, origin is not self._first)
        self._limits[_key(production)] += window.tile_limits(dimension)
        storage.dimensions.add(dimension)
        if loop.var not in trailing.free | leading.free:
            return f"Its region does not change over {loop.title}, so only the first iteration computes it."
        direction = f"{'higher' if upwards else 'lower'} {production.function.args[dimension]}"
        warm_up = "The first iteration computes the whole window"
        if start and is_rewound:
            early = alg.sub(self._first, start)
            lead = counted(early.data, "iteration") if early.op == "const" else "some iterations"
            warm_up = f"The loop starts {lead} early to fill the window"
        return f"It slides to {direction} over {loop.title}. {warm_up}."

    def _earliest(self, starts: Mapping[_Key, tuple[FuncSymbol, Term]]) -> Term:
        return reduce(alg.minimum, [start for _, start in starts.values()], self._first)

    def _rewritten(self, statement: st.Statement) -> st.Block | None:
        match statement:
            case st.Bounds():
                regions = tuple(replace(each, box=self._redefined_box(each)) for each in statement.regions)
                statement = replace(statement, regions=regions)
            case st.For() if statement.var in self._pinned:
                # A window counts on this one iteration, so a later slide may take it away but add no other.
                only = self._pinned[statement.var]
                statement = replace(
                    statement, min=alg.maximum(statement.min, only), max=alg.minimum(statement.max, only)
                )
            case st.Produce() if _key(statement) in self._slides and statement.function.args:
                slide = self._slides[_key(statement)]
                widened = with_last_update_widened(statement, slide, self._stages)
                body = self._keeping_values(widened, self._limits[_key(statement)])
                statement = replace(statement, body=body, slides=(*statement.slides, slide))
            case _:
                return None
        return [st.inside(statement, lambda block: st.rewritten(block, self._rewritten))]

    def _redefined_box(self, region: st.Region) -> Box:
        new = self._redefined
        return [
            (new.get(a, low), new.get(b, high)) for (a, b), (low, high) in zip(region.names, region.box, strict=True)
        ]

    def _keeping_values(self, production: st.Produce, limits: Sequence[tuple[int, Span]]) -> st.Block:
        """Beyond its region a stage computes garbage, which must not replace values that the window has kept."""
        function = production.function
        stages = self._stages.of[function.symbol]
        always_pure = [d for d in range(len(function.args)) if all(d in stage.pure for stage in stages)]

        def masked(store: st.Statement) -> st.Block | None:
            if not isinstance(store, st.Store) or store.stage.function is not function:
                return None
            stage = store.stage
            if not (stage.required or len(function.definitions) > 1 or store.loads is not TRUE):
                return [store]
            spans = [(d, box[d]) for box in (production.regions[stage.index], production.window) for d in always_pure]
            tests = list(alg.conjuncts(store.takes_effect))
            for d, (low, high) in [*spans, *(each for each in limits if each[0] in always_pure)]:
                value = store.point[stage.variables[stage.pure[d]]]
                tests += [alg.le(low, value), alg.le(value, high)]
            return [replace(store, takes_effect=alg.both(*tests))]

        return st.rewritten(production.body, masked)

    def _warming_up(self, body: st.Block, waiting: dict[_Key, tuple[FuncSymbol, Term]], start: Term) -> st.Block:
        """What follows a production runs only from where a window that is still `waiting` needs it.

        `start` is the iteration from which this block runs.
        """
        result: list[st.Statement] = []
        for statement in body:
            later = self._earliest(waiting) if isinstance(statement, st.Consume) else start
            inner = st.inside(statement, lambda block: self._warming_up(block, waiting, later))  # noqa: B023
            result += st.when(TRUE if later is start else alg.le(later, self._loop.var), [inner], st.Purpose.RANGE)
            if isinstance(statement, st.Produce):
                waiting.pop(_key(statement), None)
        return result


def _rewound_start(trailing: Term, leading: Term, upwards: bool, var: Term, origin: Term) -> Term | None:
    """The latest start from which a window, filled a step at a time, is full at `origin`."""
    if not upwards:
        trailing, leading = alg.sub(ZERO, trailing), alg.sub(ZERO, leading)
    step, most = step_bounds(leading, var)
    if not 0 < step == most:
        return None
    behind = alg.sub(alg.substitute(trailing, var, origin), alg.substitute(leading, var, ZERO))
    return alg.minimum(origin, alg.add(alg.div(alg.add(behind, -1), const(int(step))), 1))
