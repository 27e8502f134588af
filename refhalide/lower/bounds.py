"""Bounds inference: at each loop level, the region that one iteration needs of each Func that is produced there.

    for x in [g.x.min, g.x.max]:
      let f: x in [x - 1, x + 1]
      produce f: ...

A region follows from the region of each consumer, not from the loops that will cover it. So a tail that overruns reads
values that nobody computed, unless the producer is computed inside that loop.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace

from refhalide.ir.expr import FuncSymbol
from refhalide.ir.schedule import Bound
from refhalide.lower import statements as st
from refhalide.lower.stages import Box, Stage, Stages, named_box
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.intervals import Span, chosen, sweep, union
from refhalide.symbolic.terms import ONE, TRUE, ZERO, Term


def infer_bounds(body: st.Block, stages: Stages) -> st.Block:
    at_root = set(_produced_at(_root_of(body).body))

    def rule(statement: st.Statement) -> st.Block | None:
        if not isinstance(statement, st.Bounds):
            return None
        level = _Level(statement, stages, at_root).bounded()
        return [st.inside(level, lambda inner: st.rewritten(inner, rule))]

    return st.rewritten(body, rule)


def needed_regions(body: st.Block, stages: Stages) -> dict[FuncSymbol, Box]:
    """All that the pipeline needs of each Func, consumers first. `body` is as nesting left it."""
    root = _root_of(body)
    level = _Level(root, stages, set(_produced_at(root.body)), names_regions=False)
    return {func: level.needed(func) for func in reversed(stages.realized)}


def visited(store: st.Store, loops: Collection[Term]) -> dict[str, Span]:
    """The range of each of the stage's variables while the loops over these variables run."""
    scope = {var: span for var, span in store.loops.items() if var in loops}
    swept = sweep([(value, value) for value in store.stored_at.values()], scope, limit_points=False)
    return dict(zip(store.stored_at, swept, strict=True))


def _root_of(body: st.Block) -> st.Bounds:
    return next(each for each in body if isinstance(each, st.Bounds))


def _at_this_level(body: st.Block) -> Iterator[st.Statement]:
    pending = list(body)
    while pending:
        yield (statement := pending.pop())
        if not isinstance(statement, st.For | st.Bounds):
            pending += [each for block in st.blocks_of(statement) for each in block]


def _produced_at(body: st.Block) -> dict[FuncSymbol, st.Produce]:
    return {each.function.symbol: each for each in _at_this_level(body) if isinstance(each, st.Produce)}


class _Level:
    """Each region is worked out when another needs it, so consumers come first."""

    def __init__(
        self, level: st.Bounds, stages: Stages, at_root: Collection[FuncSymbol], names_regions: bool = True
    ) -> None:
        self._level = level
        self._stages = stages
        self._at_root = at_root
        self._produced = _produced_at(level.body) if names_regions else {}
        self._stored = {each.function.symbol for each in _at_this_level(level.body) if isinstance(each, st.Realize)}
        inside = list(st.within(level.body))
        self._within = {each.function.symbol for each in inside if isinstance(each, st.Produce)}
        self._loops = {each.var for each in inside if isinstance(each, st.For)}
        self._running = dict(_running(level.body))
        self._regions: list[st.Region] = []
        self._needed: dict[FuncSymbol, Box] = {}
        self._windows: dict[FuncSymbol, Box] = {}
        self._computed: dict[FuncSymbol, list[Box]] = {}
        self._covers: dict[Stage, alg.Substitution] = {}

    def bounded(self) -> st.Bounds:
        for func in sorted(self._produced, key=self._stages.realized.index, reverse=True):
            self._regions_of(func)
        body = st.rewritten(self._level.body, self._filled_in)
        return st.Bounds(body, tuple(self._regions), self._windows)

    def needed(self, func: FuncSymbol) -> Box:
        """What the Func's consumers need, before `bound` and sliding."""
        if func not in self._needed:
            self._needed[func] = self._read_by_consumers(func)
        return self._needed[func]

    def _filled_in(self, statement: st.Statement) -> st.Block | None:
        if isinstance(statement, st.For | st.Bounds):
            return [statement]
        if isinstance(statement, st.Realize) and statement.function.schedule.bounds:
            body = st.rewritten(statement.body, self._filled_in)
            return [replace(statement, box=self._window(statement.function.symbol), body=body)]
        if isinstance(statement, st.Produce):
            func, body = statement.function.symbol, st.rewritten(statement.body, self._filled_in)
            return [*self._bound_checks(func), replace(statement, window=self._window(func), body=body)]
        return None

    def _read_by_consumers(self, func: FuncSymbol) -> Box:
        box = self._stages.asked_of(func)
        by_stage: dict[tuple[FuncSymbol, int], Box] = {}
        for reader in reversed(self._stages.readers.get(func, [])):
            consumer = reader.function.symbol
            if consumer is not func and (reader in self._running or consumer in self._within):
                cover = self._cover(reader)
                read = [(cover(low), cover(high)) for low, high in reader.required[func]]
                # Only one specialization of a stage runs.
                others = by_stage.get((consumer, reader.index), read)
                by_stage[consumer, reader.index] = chosen(reader.active, read, others)
        for read in by_stage.values():
            box = union(box, read)
        if box is None:
            # A member of a compute_with group that nothing here uses.
            return [(ONE, ZERO)] * len(self._stages.functions[func].args)
        return box

    def _cover(self, stage: Stage) -> alg.Substitution:
        """Gives the ends of the stage's variables their values for one iteration."""
        if stage not in self._covers:
            if stage in self._running:
                spans = visited(self._running[stage], self._loops)
            else:
                spans = stage.spans(self._regions_of(stage.function.symbol)[stage.index])
            self._covers[stage] = stage.over(spans)
        return self._covers[stage]

    def _window(self, func: FuncSymbol) -> Box:
        """What the last stage must cover. Where it may slide, it has names apart from that stage's."""
        if func not in self._windows:
            window = self._bounded(func, self.needed(func))
            if func in self._produced and func not in self._stored and func not in self._stages.graph.program.outputs:
                title = f"{func.label}.window"
                window = self._named(func, title, named_box(title, self._stages.functions[func].args), window)
            self._windows[func] = window
        return self._windows[func]

    def _regions_of(self, func: FuncSymbol) -> list[Box]:
        """The region of each stage. An earlier stage also covers what later ones read."""
        if func in self._computed:
            return self._computed[func]
        stages, production = self._stages.of[func], self._produced.get(func)
        box, boxes = self._window(func), list[Box]()
        for index in range(stages[-1].index, -1, -1):
            variants = [stage for stage in stages if stage.index == index]
            if production:
                box = self._named(func, variants[0].title, production.regions[index], box)
            boxes.insert(0, box)
            for stage in [each for each in variants if func in each.required]:
                cover = stage.over(stage.spans(boxes[0]))
                read = union(box, [(cover(low), cover(high)) for low, high in stage.required[func]])
                wider = union(read, self._bounded(func, read))
                box = [box[d] if d in stage.pure else wider[d] for d in range(len(box))]
        self._computed[func] = boxes
        return boxes

    def _named(self, func: FuncSymbol, title: str, names: Box, box: Box) -> Box:
        self._regions.append(st.Region(func, title, names, box))
        return names

    def _bounded(self, func: FuncSymbol, box: Box) -> Box:
        function, box = self._stages.functions[func], list(box)
        stays_put = func in self._at_root or (func in self._produced and func in self._stored)
        for bound in function.schedule.bounds:
            # An extent alone says nothing of a region whose min moves with the loops.
            if bound.extent and not bound.min and not stays_put:
                continue
            d = function.args.index(bound.var)
            box[d] = self._apply(bound, *box[d])
        return box

    def _apply(self, bound: Bound, low: Term, high: Term) -> Span:
        fixed = self._stages.inliner.fixed
        if bound.min:
            low = fixed(bound.min)
        if bound.extent:
            high = alg.last(low, fixed(bound.extent))
        if bound.modulus:
            modulus = fixed(bound.modulus)
            if bound.remainder:
                remainder = fixed(bound.remainder)
                low = alg.add(alg.mul(alg.div(alg.sub(low, remainder), modulus), modulus), remainder)
            high = alg.last(low, alg.round_up(alg.extent(low, high), modulus))
        return low, high

    def _bound_checks(self, func: FuncSymbol) -> Iterator[st.Check]:
        function = self._stages.functions[func]
        for bound in [bound for bound in function.schedule.bounds if bound.extent or bound.min]:
            d = function.args.index(bound.var)
            low, high = self.needed(func)[d]
            first, last = self._window(func)[d]
            refusal = f"{func.label}.bound is refused: it gives {bound.var} the range ["
            pieces = refusal, first, ", ", last, "], and [", low, ", ", high, "] is needed."
            yield st.check(is_within((low, high), (first, last)), bound.source, *pieces)


def is_within(inner: Span, outer: Span) -> Term:
    """An empty span is within any."""
    fits = alg.both(alg.le(outer[0], inner[0]), alg.le(inner[1], outer[1]))
    return TRUE if fits is TRUE else alg.either(fits, alg.le(alg.add(inner[1], 1), inner[0]))


def _running(body: st.Block) -> Iterator[tuple[Stage, st.Store]]:
    """The stores whose own loops are around this level."""
    pending = list(body)
    while pending:
        statement = pending.pop()
        if isinstance(statement, st.Store):
            yield statement.stage, statement
        elif not isinstance(statement, st.Produce):
            pending += [each for block in st.blocks_of(statement) for each in block]
