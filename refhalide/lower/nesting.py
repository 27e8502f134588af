"""Builds the statement tree: every loop, production and allocation, over regions that so far have only names.

produce g:
  for x in [g.x.min, g.x.max]:
    store f:
      produce f:
        for x in [f.x.min, f.x.max]: f(x) = ...
      consume f:
        g(x) = ...
"""

from collections.abc import Iterator
from functools import reduce

from refhalide.ir.schedule import OUTERMOST, LoopKind, Reuse
from refhalide.lower import statements as st
from refhalide.lower.devices import check_gpu_loops
from refhalide.lower.placement import Placement
from refhalide.lower.plan import Choice, Nest, Production, Site
from refhalide.lower.preconditions import preconditions
from refhalide.lower.stages import Box, Stages, named_box
from refhalide.support.errors import ScheduleError
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.intervals import Span, union
from refhalide.symbolic.terms import FALSE, ZERO, Term


def nest_loops(stages: Stages) -> st.Block:
    placement = Placement(stages.graph, stages)
    for nest in placement.nests:
        check_gpu_loops(nest)
        _check_reuses(nest)
    return [*preconditions(stages, placement), *_Builder(stages, placement).level(placement.root)]


class _Builder:
    def __init__(self, stages: Stages, placement: Placement) -> None:
        self._stages = stages
        self._placement = placement
        self._regions = {each: self._names(each) for made in placement.productions.values() for each in made}
        self._resolvers: dict[Nest, alg.Substitution] = {}

    def level(self, site: Site) -> st.Block:
        """One iteration of a loop."""
        body = self._from(site, 0)
        for func in reversed(site.stored):
            if all(each.site is not site for each in self._placement.productions[func]):
                body = [st.Realize(self._stages.functions[func], body)]
        if any(each.stored or each.produced for each in _sharing_regions(site)):
            body = [st.Bounds(body)]
        body = [*(each for nest in reversed(site.nests) for each in self._prefetches(nest, site)), *body]
        guards = [self._resolver(nest)(guard) for nest, guard in site.guards if len(site.nests) == 1]
        return st.when(alg.both(*guards), body, st.Purpose.TAIL)

    def _names(self, production: Production) -> list[Box]:
        """For the region of each stage."""
        function = self._stages.functions[production.func]
        titles = dict.fromkeys(stage.title for stage in self._stages.of[production.func])
        return [named_box(title, function.args) for title in titles]

    def _from(self, site: Site, position: int) -> st.Block:
        """The productions at `site` from this one on, around the site's own body."""
        if position == len(site.produced):
            if site.loop is None and site.parent:
                return [self._store(site.nests[0])]
            return [statement for inner in site.body for statement in self._loop(inner)]
        group = site.produced[position].group
        made: st.Block = [statement for step in group[0].steps for statement in self._choice(step)]
        used = self._from(site, position + 1)
        for member in reversed(group):
            function, regions = self._stages.functions[member.func], self._regions[member]
            made = [st.Produce(function, regions, made, group=tuple(each.func for each in group))]
            used = [st.Consume(function, regions[0], used)] if used else []
        body = [*made, *used]
        for member in reversed(group):
            if member.storage is site and member.func not in self._stages.graph.program.outputs:
                body = [st.Realize(self._stages.functions[member.func], body)]
        return body

    def _choice(self, choice: Choice) -> st.Block:
        body = self._loop(next(iter(choice.otherwise.loops))) if choice.otherwise else []
        if choice.branches and choice.branches[0][1] is None:
            failing = choice.branches[0][0]
            raise ScheduleError(
                f"{choice.stage.title}.specialize_fail is refused: "
                f"no specialization of {choice.stage.title} comes before it. "
                f" {failing.failure}",
                failing.source,
            )
        for branch, taken in reversed(choice.branches):
            if taken is None:
                failure = f"No specialization of {choice.stage.title} applies: {branch.failure}"
                body = [st.check(FALSE, branch.source, failure)]
            else:
                condition = self._stages.inliner.fixed(branch.condition)
                body = [st.If(condition, self._choice(taken), body, st.Purpose.SPECIALIZATION)]
        return body

    def _loop(self, site: Site) -> st.Block:
        """Where a stage leaves the loops that it shares, it keeps to its own part of them."""
        body = [self._for(site)] if site.loop else self.level(site)
        nest = site.nests[0]
        if len(site.nests) > 1 or site.parent not in nest.loops or not site.parent or len(site.parent.nests) == 1:
            return body
        ranges, guards = [], []
        for shared, var in [(each, each.var) for each in nest.loops if len(each.nests) > 1 and each.var]:
            low, high = self._own_range(nest, shared)
            ranges += [alg.le(low, var), alg.le(var, high)]
            guards += [self._resolver(nest)(guard) for owner, guard in shared.guards if owner is nest]
        return st.when(alg.both(*ranges), st.when(alg.both(*guards), body), st.Purpose.RANGE)

    def _for(self, site: Site) -> st.For:
        assert site.loop is not None and site.var is not None
        loop, owner = site.loop, site.nests[0]
        [(low, high)] = reduce(union, [[self._own_range(nest, site)] for nest in site.nests])
        writes = tuple(nest.production.func for nest in site.nests)
        tilings = owner.splits.tilings(loop.name, self._resolver(owner)) if loop.kind is LoopKind.VECTORIZED else ()
        reuses = tuple(each for each in owner.schedule.reuses if site is _site_called(owner, each.var))
        is_named = any(site is _site_called(n, each.start) for n in site.nests for each in n.schedule.prefetches)
        body = self.level(site)
        return st.For(loop, str(site), site.var, low, high, writes, body, tilings, reuses, is_named or bool(reuses))

    def _store(self, nest: Nest) -> st.Store:
        stage, iteration, resolve = nest.stage, nest.iteration, self._resolver(nest)
        return st.Store(
            stage,
            {stage.variables[name]: resolve(value) for name, value in iteration.values.items()},
            enabled=alg.both(*[each for each in alg.conjuncts(stage.predicate) if each.reads]),
            loads=alg.both(*map(resolve, iteration.loads)),
            takes_effect=alg.both(*map(resolve, iteration.blends)),
            live=FALSE if stage.is_blank else alg.both(*map(resolve, iteration.stores)),
            atomic=nest.schedule.atomic,
            stored_at={name: resolve(value) for name, value in iteration.stored_at.items()},
            loaded_at={name: resolve(value) for name, value in iteration.loaded_at.items()},
            tails=tuple(tail.changed(resolve) for tail in iteration.tails),
            loops={site.var: self._own_range(nest, site) for site in nest.loops if site.var},
        )

    def _prefetches(self, nest: Nest, site: Site) -> Iterator[st.Prefetch]:
        for request in nest.schedule.prefetches:
            refusal = f"{nest.stage.title}.prefetch is refused:"
            at, start = _site_called(nest, request.at), _site_called(nest, request.start)
            if at is None or start is None or start.var is None or start not in at.outwards():
                message = f"{refusal} it needs a loop {request.at}, at or inside a loop {request.start}."
                raise ScheduleError(message, request.source)
            if at is not site:
                continue
            stored = {each.storage for each in self._placement.productions.get(request.target, ())}  # type: ignore[arg-type]
            if stored and (request.target is nest.production.func or not stored & set(list(site.outwards())[1:])):
                message = f"{refusal} {request.target.label} is not yet allocated and computed at {site}."
                raise ScheduleError(message, request.source)
            yield st.Prefetch(request.target, request.strategy, start.var, self._stages.inliner.fixed(request.offset))

    def _resolver(self, nest: Nest) -> alg.Substitution:
        """Turns a term over the stage's own ends and loops into one over its region and the loops that really run."""
        if nest not in self._resolvers:
            meaning = self._ends(nest)
            for site, own in nest.own_vars.items():
                assert site.var is not None
                if nest.loops[site].name == OUTERMOST:
                    meaning[own] = ZERO
                elif len(site.nests) > 1:
                    meaning[own] = alg.sub(site.var, self._shift(nest, site))
            self._resolvers[nest] = alg.Substitution(meaning)
        return self._resolvers[nest]

    def _ends(self, nest: Nest) -> dict[Term, Term]:
        stage = nest.stage
        spans = stage.spans(self._regions[nest.production][stage.index])
        return {end: value for name in spans for end, value in zip(stage.ends[name], spans[name], strict=True)}

    def _own_range(self, nest: Nest, site: Site) -> Span:
        """The part of a loop's range in which this nest runs."""
        resolve, shift = self._resolver(nest), self._shift(nest, site)
        low, high = map(resolve, nest.range_of(site))
        return (low, high) if shift is ZERO else (alg.add(low, shift), alg.add(high, shift))

    def _shift(self, nest: Nest, site: Site) -> Term:
        aligned = nest.shifts.get(site)
        if aligned is None:
            return ZERO
        parent, end = aligned
        return alg.sub(self._own_range(parent, site)[end], alg.Substitution(self._ends(nest))(nest.range_of(site)[end]))


def _sharing_regions(site: Site) -> list[Site]:
    """Halide infers regions only at loops, so a Func realized around one store shares the innermost loop's."""
    if site.loop is None and site.parent and len(site.parent.nests) == 1:
        return []
    return [site, *(inner for inner in site.body if inner.loop is None and len(site.nests) == 1)]


def _site_called(nest: Nest, name: str) -> Site | None:
    return next((site for site, loop in nest.loops.items() if loop.is_called(name)), None)


def _check_reuses(nest: Nest) -> None:
    def refusal(reuse: Reuse, reason: str) -> ScheduleError:
        return ScheduleError(f"{nest.stage.title}.reuse_at is refused: {reason}", reuse.source)

    for reuse in nest.schedule.reuses:
        if any(len(site.nests) > 1 for site in nest.loops):
            raise refusal(reuse, "the stage shares its loops through compute_with.")
        if _site_called(nest, reuse.var) is None or reuse.var == OUTERMOST:
            raise refusal(reuse, f"it no longer has a loop {reuse.var}. Split and fuse before reuse_at.")
