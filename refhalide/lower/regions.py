"""Bounds inference: the region of a Func that one iteration of a loop needs, and from that the range of every loop."""

import itertools
from functools import reduce

from refhalide.ir.expr import FuncSymbol
from refhalide.ir.schedule import OUTERMOST, Bound
from refhalide.lower.graph import Graph
from refhalide.lower.placement import Placement
from refhalide.lower.plan import Nest, Production, Site, Slide
from refhalide.lower.stages import Box, Stage, Stages
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.intervals import Span, chosen, sweep, union
from refhalide.symbolic.terms import ONE, ZERO, Term


class Regions:
    """Everything is worked out on demand and remembered, until sliding changes a region and calls `forget`.

    A region follows from the region of each consumer, not from the loops that will cover it. So a tail that overruns
    reads values that nobody computed, unless the producer is computed inside that loop.
    """

    def __init__(self, graph: Graph, stages: Stages, placement: Placement) -> None:
        self._program, self._stages, self._root = graph.program, stages, placement.root
        self._within: dict[Site, dict[FuncSymbol, None]] = {}
        self._produced: dict[tuple[Site, FuncSymbol], Production] = {}
        for func, productions in placement.productions.items():
            for production in productions:
                self._produced[production.site, func] = production
                for site in production.site.outwards():
                    self._within.setdefault(site, {})[func] = None
        self.forget()

    def forget(self) -> None:
        self._computed: dict[tuple[Site, FuncSymbol], list[Box]] = {}
        self._covered: dict[tuple[Site, Stage], alg.Substitution] = {}
        self._resolvers: dict[Nest, alg.Substitution] = {}
        self._needed: dict[tuple[Site, FuncSymbol], Box] = {}

    def needed(self, site: Site, func: FuncSymbol) -> Box:
        """What the Func's consumers need in one iteration of `site`, before `bound` and sliding."""
        if site.loop is None and site.parent and len(site.parent.nests) == 1:
            # Halide infers regions only at loops, so a Func realized around one store shares the innermost loop's.
            return self.needed(site.parent, func)
        if (site, func) not in self._needed:
            self._needed[site, func] = self._read_by_consumers(site, func)
        return self._needed[site, func]

    def _read_by_consumers(self, site: Site, func: FuncSymbol) -> Box:
        box: Box | None = None
        if func in self._program.buffers:
            buffer, field = self._program.buffers[func][0].symbol, self._stages.inliner.field
            mins = [field(buffer, "min", d) for d in range(buffer.dimensions)]
            box = [(low, alg.last(low, field(buffer, "extent", d))) for d, low in enumerate(mins)]
        running = {nest.stage for nest in site.nests}
        by_stage: dict[tuple[FuncSymbol, int], Box] = {}
        for reader in reversed(self._stages.readers.get(func, [])):
            consumer = reader.function.symbol
            if consumer is not func and (reader in running or consumer in self._within.get(site, ())):
                cover = self._cover(site, reader)
                read = [(cover(low), cover(high)) for low, high in reader.required[func]]
                # Only one specialization of a stage runs.
                by_stage[consumer, reader.index] = chosen(
                    reader.active, read, by_stage.get((consumer, reader.index), read)
                )
        for read in by_stage.values():
            box = union(box, read)
        if box is None:
            # A member of a compute_with group that nothing here uses.
            return [(ONE, ZERO)] * len(self._stages.functions[func].args)
        return box

    def window(self, site: Site, func: FuncSymbol) -> Box:
        """The region that the last stage must cover, before sliding."""
        return self._bounded(site, func, self.needed(site, func))

    def computed(self, site: Site, func: FuncSymbol) -> list[Box]:
        """The region of each stage. An earlier stage also covers what later ones read."""
        if (site, func) not in self._computed:
            box = self.window(site, func)
            production = self._produced.get((site, func))
            for slide in production.slides if production else ():
                box[slide.dimension] = _slid(box[slide.dimension], slide)
            stages = self._stages.of[func]
            boxes = [box]
            for index in range(stages[-1].index, 0, -1):
                for stage in [stage for stage in stages if stage.index == index and func in stage.required]:
                    cover = stage.over(self._spans(stage, boxes[0]))
                    read = [(cover(low), cover(high)) for low, high in stage.required[func]]
                    wider = union(union(box, read), self._bounded(site, func, union(box, read)))
                    box = [box[d] if d in stage.pure else wider[d] for d in range(len(box))]
                boxes.insert(0, box)
            self._computed[site, func] = boxes
        return self._computed[site, func]

    def resolver(self, nest: Nest) -> alg.Substitution:
        """Turns a term over the nest's own region and loops into one over the loops that really run."""
        if nest not in self._resolvers:
            meaning = self._region_meaning(nest)
            for site, own in nest.own_vars.items():
                assert site.var is not None
                if site.value or nest.loops[site].name == OUTERMOST:
                    meaning[own] = site.value or ZERO
                elif len(site.nests) > 1:
                    meaning[own] = alg.sub(site.var, self.shift(nest, site))
            self._resolvers[nest] = alg.Substitution(meaning)
        return self._resolvers[nest]

    def own_range(self, nest: Nest, site: Site) -> Span:
        """The part of a loop's range in which this nest runs."""
        region, shift = self.resolver(nest), self.shift(nest, site)
        return alg.add(region(nest.range_of(site)[0]), shift), alg.add(region(nest.range_of(site)[1]), shift)

    def loop_range(self, site: Site) -> Span:
        """Before any rewinding for a sliding window."""
        return reduce(union, [[self.own_range(nest, site)] for nest in site.nests])[0]

    def shift(self, nest: Nest, site: Site) -> Term:
        aligned = nest.shifts.get(site)
        if aligned is None:
            return ZERO
        parent, end = aligned
        own = alg.Substitution(self._region_meaning(nest))(nest.range_of(site)[end])
        return alg.sub(self.own_range(parent, site)[end], own)

    def _region_meaning(self, nest: Nest) -> dict[Term, Term]:
        stage, production = nest.stage, nest.production
        spans = self._spans(stage, self.computed(production.site, production.func)[stage.index])
        if stage.index and stage.index == self._stages.of[production.func][-1].index:
            # Halide runs a sliding Func's last update over all that the tails of its earlier stages overwrote.
            for slide, earlier in itertools.product(
                production.slides,
                [step.otherwise for step in production.steps[:-1] if step.otherwise and len(production.group) == 1],
            ):
                name = stage.pure[slide.dimension]
                (low, high), (first, last) = (
                    spans[name],
                    _visited(earlier, list(earlier.loops), self.resolver(earlier))[name],
                )
                spans[name] = (alg.minimum(low, first), high) if slide.upwards else (low, alg.maximum(high, last))
        return {end: value for name in spans for end, value in zip(stage.ends[name], spans[name], strict=True)}

    def _cover(self, site: Site, stage: Stage) -> alg.Substitution:
        """Gives the ends of the stage's variables their values for one iteration of `site`."""
        if (site, stage) not in self._covered:
            nest = next((nest for nest in site.nests if nest.stage is stage), None)
            if nest is None:
                spans = self._spans(stage, self.computed(site, stage.function.symbol)[stage.index])
            else:
                loops = list(nest.loops)
                spans = _visited(nest, loops[loops.index(site) + 1 :] if site.loop else [], self.resolver(nest))
            self._covered[site, stage] = stage.over(spans)
        return self._covered[site, stage]

    @staticmethod
    def _spans(stage: Stage, box: Box) -> dict[str, Span]:
        return {name: box[d] for d, name in stage.pure.items()} | stage.ranges

    def _bounded(self, site: Site, func: FuncSymbol, box: Box) -> Box:
        function, box = self._stages.functions[func], list(box)
        production = self._produced.get((site, func))
        stays_put = (self._root, func) in self._produced or (production and production.storage is site)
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


def _visited(nest: Nest, loops: list[Site], resolve: alg.Substitution) -> dict[str, Span]:
    """The range of each of the stage's variables while these loops run."""
    stored_at, scope = nest.iteration.stored_at, {nest.own_vars[each]: nest.range_of(each) for each in loops}
    swept = sweep([(value, value) for value in stored_at.values()], scope, limit_points=False)
    return {name: (resolve(low), resolve(high)) for name, (low, high) in zip(stored_at, swept, strict=True)}


def _slid(span: Span, slide: Slide) -> Span:
    """The part of the window that the previous iteration did not compute."""
    var = slide.site.var
    assert var is not None
    if slide.site.value:
        # There is no previous iteration, and an outer window relies on the variable being gone from every region.
        return span
    trailing, leading = span if slide.upwards else span[::-1]
    fresh = alg.add(alg.substitute(leading, var, alg.add(var, -1)), 1 if slide.upwards else -1)
    if slide.floor is None:
        fresh = alg.select(alg.le(var, slide.origin), trailing, fresh)
    else:
        fresh = (alg.maximum if slide.upwards else alg.minimum)(fresh, alg.substitute(trailing, var, slide.floor))
    return (fresh, leading) if slide.upwards else (leading, fresh)
