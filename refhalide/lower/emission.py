"""From the plan and its regions to statements, inside out, since an allocation covers what its body touches."""

from functools import reduce

from refhalide.ir.expr import FuncSymbol
from refhalide.ir.schedule import OUTERMOST, LoopKind, MemoryType
from refhalide.lower import statements as st
from refhalide.lower.accesses import Accesses, somewhere
from refhalide.lower.folding import Folder
from refhalide.lower.graph import Graph
from refhalide.lower.leaves import emit_bound_checks, emit_prefetches, emit_store
from refhalide.lower.placement import Placement
from refhalide.lower.plan import Choice, Nest, Production, Site
from refhalide.lower.regions import Regions
from refhalide.lower.reuse import with_reuse
from refhalide.lower.sliding import Notes
from refhalide.lower.stages import Stages
from refhalide.lower.transfers import transfer_checks
from refhalide.support.errors import ScheduleError
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.intervals import union
from refhalide.symbolic.terms import FALSE, ONE, TRUE, Term

Piece = tuple[list[st.Statement], Accesses]


class Emitter:
    def __init__(self, graph: Graph, stages: Stages, placement: Placement, regions: Regions, notes: Notes) -> None:
        self._program, self._stages, self._placement, self._regions = graph.program, stages, placement, regions
        self._graph, self._notes = graph, notes
        # A window that slides inside another Func's loops needs that Func to run in every iteration.
        self._hosted_slides: dict[Production, list[Term]] = {}
        for production in [each for made in placement.productions.values() for each in made if each.slides]:
            for host in [nest.production for site in production.site.outwards() for nest in site.nests]:
                self._hosted_slides.setdefault(host, []).extend(
                    slide.site.var for slide in production.slides if slide.site.var
                )
        self._bodies: dict[Site, tuple[list[st.Statement], Term, Accesses]] = {}
        # For each rewound loop being emitted: the productions still to come that start early, and the current start.
        self._warming: dict[Site, tuple[dict[Production, Term], Term]] = {}

    def site(self, site: Site) -> Piece:
        """One iteration of a loop."""
        late = [
            func for func in site.stored if all(each.site is not site for each in self._placement.productions[func])
        ]
        body, accesses = self._from(site, 0)
        for func in reversed(late):
            body, accesses = self._realized(func, site, (body, accesses))
        for nest in site.nests:
            body[:0] = emit_prefetches(nest, site, accesses, self._stages, self._placement)
        guards = [self._regions.resolver(nest)(c) for nest, c in site.guards if len(site.nests) == 1]
        for guard in guards:
            accesses = accesses.with_inputs_limited(site.var, guard) if site.var else accesses
        return _when(alg.both(*guards), (body, accesses), False)

    def _from(self, site: Site, position: int) -> Piece:
        """The productions at `site` from this one on, around the site's own body."""
        if position == len(site.produced):
            if site.loop is None and site.parent:
                return emit_store(site.nests[0], self._stages, self._regions)
            return _joined([self._loop(inner) for inner in site.body])
        group = site.produced[position].group
        made, accesses = _joined([self._choice(step) for step in group[0].steps])
        for member in [each for each in group if self._stages.functions[each.func].schedule.is_transfer]:
            made[:0] = transfer_checks(member, accesses, self._stages, self._placement, self._regions)
        boxes = [self._regions.computed(site, member.func)[0] for member in group]
        saved, started = dict(self._warming), []
        for loop, (waiting, start) in saved.items():
            waiting = {other: early for other, early in waiting.items() if other not in group}
            later = reduce(alg.minimum, waiting.values(), self._regions.loop_range(loop)[0])
            self._warming[loop] = waiting, later
            if later is not start and loop.var:
                started.append(alg.le(later, loop.var))
        used, more = self._from(site, position + 1)
        for member, box in reversed(list(zip(group, boxes, strict=True))) if used else ():
            used = [st.Consume(self._stages.functions[member.func], box, used)]
        used, more = _when(alg.both(*started), (used, more), True)
        for loop, (_, start) in saved.items():
            self._warming[loop] = self._warming[loop][0], start
        wanted = alg.either(*[self._wanted(member, more) for member in group])
        made, accesses = _when(wanted, (made, accesses), False)
        accesses.include(more)
        for member, box in reversed(list(zip(group, boxes, strict=True))):
            function = self._stages.functions[member.func]
            last = self._regions.computed(site, member.func)[-1] if function.schedule.memoized else None
            made = [*emit_bound_checks(function, site, self._regions), st.Produce(function, box, made, last)]

        piece: Piece = made + used, accesses
        for member in reversed(group):
            if member.storage is site and member.func not in self._program.outputs:
                piece = self._realized(member.func, site, piece)
        return piece

    def _wanted(self, production: Production, consumers: Accesses) -> Term:
        """Values in outer storage may be wanted by a later iteration, and the lanes of a vector go together."""
        always = production.func in self._program.outputs or self._stages.functions[production.func].schedule.memoized
        wanted = TRUE if always else consumers.wanted.get(production.func, FALSE)
        inside_storage = True
        for site in production.site.outwards():
            inside_storage &= site is not production.storage
            if site.loop and site.var and (inside_storage or site.loop.kind is LoopKind.VECTORIZED):
                wanted = somewhere(wanted, site.var)
        for var in self._hosted_slides.get(production, ()):
            wanted = somewhere(wanted, var)
        return wanted

    def _choice(self, choice: Choice) -> Piece:
        body, accesses = self._nest(choice.otherwise) if choice.otherwise else ([], Accesses())
        if choice.branches and choice.branches[0][1] is None:
            failing = choice.branches[0][0]
            raise ScheduleError(
                f"{choice.stage.title}.specialize_fail is refused: "
                f"no specialization of {choice.stage.title} comes before it. "
                f" {failing.failure}",
                failing.source,
            )
        for branch, taken in reversed(choice.branches):
            condition = self._stages.inliner.fixed(branch.condition)
            if taken is None:
                failure = f"No specialization of {choice.stage.title} applies: {branch.failure}"
                body = [st.check(FALSE, branch.source, failure)]
            else:
                then, touched = self._choice(taken)
                body, accesses = [st.If(condition, then, body)], touched.chosen(condition, accesses)
        return body, accesses

    def _nest(self, nest: Nest) -> Piece:
        body, accesses = self._loop(next(iter(nest.loops)))
        if nest.schedule.reuses:
            touched = {site: self._bodies[site][2] for site in nest.loops}
            body = with_reuse(body, nest, touched, self._graph)
        return body, accesses

    def _loop(self, site: Site) -> Piece:
        """Where a stage leaves the loops that it shares, it keeps to its own part of them."""
        piece = self._whole_loop(site) if site.loop else self.site(site)
        nest, ranges, guards = site.nests[0], [], []
        if len(site.nests) == 1 and site.parent in nest.loops and site.parent and len(site.parent.nests) > 1:
            for shared, var in [(each, each.var) for each in nest.loops if len(each.nests) > 1 and each.var]:
                low, high = self._regions.own_range(nest, shared)
                ranges += [alg.le(low, var), alg.le(var, high)]
                guards += [self._regions.resolver(nest)(guard) for owner, guard in shared.guards if owner is nest]
        return _when(alg.both(*ranges), _when(alg.both(*guards), piece, False), True)

    def _whole_loop(self, site: Site) -> Piece:
        assert site.loop is not None and site.var is not None
        low, high = self._regions.loop_range(site)
        low = reduce(alg.minimum, site.rewound.values(), low)
        if site.rewound:
            self._warming[site] = dict(site.rewound), low
        body, accesses = self.site(site)
        self._warming.pop(site, None)
        self._bodies[site] = body, low, accesses
        loop, title = site.loop, site.nests[0].stage.title
        if loop.kind in (LoopKind.VECTORIZED, LoopKind.UNROLLED):
            widest = alg.upper_limit(alg.extent(low, high))
            if alg.extent(low, high).op != "const" and widest > 2**16:
                directive = "vectorize" if loop.kind is LoopKind.VECTORIZED else "unroll"
                raise ScheduleError(
                    f"{title}.{directive} is refused: the extent of {site} is not known at compile time. "
                    "Give a factor, or use bound().",
                    loop.source,
                )
        accesses = accesses.over(site.var, (low, high), loop.kind is LoopKind.VECTORIZED)
        if loop.name == OUTERMOST and loop.device is None and len(site.nests) == 1:
            return body, accesses
        writes = tuple(nest.production.func for nest in site.nests)
        owner = site.nests[0]
        tilings = (
            owner.splits.tilings(loop.name, self._regions.resolver(owner)) if loop.kind is LoopKind.VECTORIZED else ()
        )
        return [st.For(loop, str(site), site.var, low, high, writes, body, tilings)], accesses

    def _realized(self, func: FuncSymbol, site: Site, piece: Piece) -> Piece:
        function, fixed = self._stages.functions[func], self._stages.inliner.fixed
        productions = [each for each in self._placement.productions[func] if each.storage is site]
        box = piece[1].of(func)
        assert box is not None
        if function.schedule.bounds:
            box = union(box, self._regions.window(site, func))
        shared = [
            each for each in productions[0].site.outwards() if all(each in p.site.outwards() for p in productions)
        ]
        loops = [(each, *self._bodies[each][1:]) for each in reversed(shared[: shared.index(site)]) if each.loop]
        folder = Folder(function, fixed)
        folder.fold(productions, loops)
        self._notes.setdefault(func, []).extend(folder.notes)
        for loop, checks in folder.checks.items():
            self._bodies[loop][0][:0] = checks
        extents, checks = [folder.folds.get(d) or alg.extent(*span) for d, span in enumerate(box)], []
        for dim in function.schedule.storage:
            d = function.args.index(dim.var)
            if dim.bound:
                refusal = f"{func.label}.bound_storage is refused: {dim.var} needs room for "
                checks.append(st.check(alg.le(extents[d], fixed(dim.bound)), dim.source, refusal, extents[d], "."))
                extents[d] = fixed(dim.bound)
            if dim.alignment:
                extents[d] = alg.round_up(extents[d], fixed(dim.alignment))
        if function.schedule.memory is MemoryType.Register and any(alg.upper_limit(size) > 2**16 for size in extents):
            raise ScheduleError(
                f"{func.label}.store_in is refused: registers need a size that is known at compile time.",
                self._program.line_of(func, "store_in"),
            )
        copies = fixed(function.schedule.ring_buffer) if function.schedule.ring_buffer else ONE
        return [*checks, st.Realize(function, box, tuple(extents), folder.folds, copies, piece[0])], piece[1].without(
            func
        )


def _joined(pieces: list[Piece]) -> Piece:
    accesses = Accesses()
    for _, more in pieces:
        accesses.include(more)
    return [statement for body, _ in pieces for statement in body], accesses


def _when(condition: Term, piece: Piece, narrows: bool) -> Piece:
    if condition is TRUE:
        return piece
    accesses = piece[1].only_if(condition)
    return [st.If(condition, piece[0])], accesses.guarded(condition) if narrows else accesses
