"""The statements at the leaves of the nest: stores, prefetches, and the checks that `bound` asks for."""

import itertools

from refhalide.ir.program import Function
from refhalide.ir.schedule import TailStrategy
from refhalide.lower import statements as st
from refhalide.lower.accesses import Accesses
from refhalide.lower.no_op_elimination import survives
from refhalide.lower.placement import Placement
from refhalide.lower.plan import Nest, Site
from refhalide.lower.regions import Regions
from refhalide.lower.stages import Box, Stages
from refhalide.support.errors import ScheduleError
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.intervals import sweep
from refhalide.symbolic.terms import ZERO, Term


def emit_store(nest: Nest, stages: Stages, regions: Regions) -> tuple[list[st.Statement], Accesses]:
    stage, iteration, resolve = nest.stage, nest.iteration, regions.resolver(nest)
    point = {name: resolve(value) for name, value in iteration.values.items()}
    accesses = Accesses()
    own = {nest.production.func: stage.provided}
    # A blend also loads the old value, and the PredicateStores of a later split does not mask that load.
    later = list(itertools.dropwhile(lambda tail: not tail.stores_new, reversed(iteration.tails)))
    blended_in = own if any(tail.split.tail is TailStrategy.PredicateStores for tail in later) else {}
    for limited, boxes in (
        (iteration.stored_at, own),
        (iteration.loaded_at, stage.touched),
        (iteration.loaded_at, blended_in),
    ):
        spans = sweep([(value, value) for value in limited.values()], {})
        cover = stage.over(
            {name: (resolve(low), resolve(high)) for name, (low, high) in zip(limited, spans, strict=True)}
        )
        for target, box in boxes.items():
            accesses.add(target, [(cover(low), cover(high)) for low, high in box])
    store = st.Store(
        stage,
        {stage.variables[name]: value for name, value in point.items()},
        alg.both(*[c for c in alg.conjuncts(stage.predicate) if c.reads]),
        alg.both(*map(resolve, iteration.loads)),
        alg.both(*map(resolve, iteration.blends), *_inside_window(nest, point, stages, regions)),
        alg.both(*map(resolve, iteration.stores), survives(nest, regions)),
        nest.schedule.atomic,
    )
    at_point, blended = (
        alg.Substitution(store.point),
        alg.both(*[alg.le(resolve(tail.stores_new), ZERO) for tail in iteration.tails if tail.stores_new]),
    )
    accesses.wanted = {target: alg.both(blended, at_point(when)) for target, when in stage.wanted.items()}
    return [store], accesses


def _inside_window(nest: Nest, point: dict[str, Term], stages: Stages, regions: Regions) -> list[Term]:
    """Beyond its region a stage computes junk, which must not replace values that a sliding window has kept."""
    production, stage = nest.production, nest.stage
    if not production.slides or not (stage.required or len(stage.function.definitions) > 1 or nest.iteration.loads):
        return []
    boxes = (
        regions.computed(production.site, production.func)[stage.index],
        regions.window(production.site, production.func),
    )
    always_pure = [d for d in stage.pure if all(d in other.pure for other in stages.of[production.func])]
    spans = [(point[stage.pure[d]], box[d]) for box in boxes for d in always_pure]
    return [test for value, (low, high) in spans for test in (alg.le(low, value), alg.le(value, high))]


def emit_bound_checks(function: Function, site: Site, regions: Regions) -> list[st.Statement]:
    checks: list[st.Statement] = []
    for bound in [bound for bound in function.schedule.bounds if bound.extent or bound.min]:
        d = function.args.index(bound.var)
        (low, high), (first, last) = (box(site, function.symbol)[d] for box in (regions.needed, regions.window))
        fits = alg.either(alg.both(alg.le(first, low), alg.le(high, last)), alg.le(alg.add(high, 1), low))
        refusal = f"{function.symbol.label}.bound is refused: it gives {bound.var} the range ["
        checks.append(
            st.check(fits, bound.source, refusal, first, ", ", last, "], and [", low, ", ", high, "] is needed.")
        )
    return checks


def emit_prefetches(
    nest: Nest, site: Site, accesses: Accesses, stages: Stages, placement: Placement
) -> list[st.Statement]:
    found: list[st.Statement] = []
    for request in nest.schedule.prefetches:
        loops = list(nest.loops.items())
        at, start = (
            next((i for i, (_, loop) in enumerate(loops) if loop.is_called(name)), None)
            for name in (request.at, request.start)
        )
        if at is None or start is None or start > at:
            raise ScheduleError(
                f"{nest.stage.title}.prefetch is refused: it needs a loop {request.at}, "
                f"at or inside a loop {request.start}.",
                request.source,
            )
        box: Box | None = accesses.of(request.target) if loops[at][0] is site else None
        stored = [
            each.storage for func, made in placement.productions.items() if func is request.target for each in made
        ]
        if (
            loops[at][0] is site
            and stored
            and (request.target is nest.production.func or not set(stored) & set(list(site.outwards())[1:]))
        ):
            raise ScheduleError(
                f"{nest.stage.title}.prefetch is refused: "
                f"{request.target.label} is not yet allocated and computed at {site}.",
                request.source,
            )
        if box is not None and (var := loops[start][0].var):
            ahead = alg.Substitution({var: alg.add(var, stages.inliner.fixed(request.offset))})
            found.append(
                st.Prefetch(request.target, [(ahead(low), ahead(high)) for low, high in box], request.strategy)
            )
    return found
