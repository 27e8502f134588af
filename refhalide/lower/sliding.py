"""Sliding windows: a Func stored outside a serial loop and computed inside it reuses earlier iterations' work."""

from collections.abc import Iterator
from functools import reduce

from refhalide.ir.expr import FuncSymbol
from refhalide.ir.schedule import OUTERMOST
from refhalide.lower.graph import Graph
from refhalide.lower.placement import Placement
from refhalide.lower.plan import Production, Site, Slide
from refhalide.lower.regions import Regions
from refhalide.lower.stages import Stages
from refhalide.support.wording import counted
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.intervals import Span, sweep
from refhalide.symbolic.monotonicity import step_bounds
from refhalide.symbolic.terms import ONE, ZERO, Term, const

Notes = dict[FuncSymbol, list[str]]


class _NoSlide(Exception):
    """Carries the reason, in words."""


def slide_windows(graph: Graph, stages: Stages, placement: Placement, regions: Regions, notes: Notes) -> None:
    """Outer loops go first. In each loop consumers go first, since a producer slides beneath their slid regions."""
    attempts: list[tuple[Site, Production]] = []
    for func in reversed(stages.realized):
        for production in placement.productions[func]:
            for site in _between(production.site, production.storage):
                if site.loop and site.loop.name != OUTERMOST:
                    attempts.append((site, production))
    order = {site: i for i, site in reversed(list(enumerate(site for nest in placement.nests for site in nest.loops)))}
    attempts.sort(key=lambda attempt: order[attempt[0]])
    withdrawn: dict[tuple[Site, Production], str] = {}
    while True:
        for site, production in attempts:
            try:
                if (site, production) in withdrawn:
                    raise _NoSlide(withdrawn[site, production])
                said = _slide(site, production, graph, stages, placement, regions)
            except _NoSlide as reason:
                said = f"It does not slide over {site}: {reason}."
            notes.setdefault(production.func, []).append(said)
        # A consumer that slides over an inner loop is decided later, and only then can its tail overreach.
        spoiled = {
            (site, production): f"a consumer's tail would spoil values that {source.label} does not cover"
            for site, production in attempts
            for slide in production.slides
            if slide.site is site and (source := _spoiling_producer(slide, production, graph, regions))
        }
        if not spoiled:
            return
        withdrawn |= spoiled
        for site, production in attempts:
            site.rewound.clear()
            production.slides.clear()
            notes.pop(production.func, None)
            for inner in _between(production.site, site):
                inner.value = None
        regions.forget()


def _between(inner: Site, outer: Site) -> list[Site]:
    sites = list(inner.outwards())
    return sites[: sites.index(outer)]


def _slide(
    site: Site, production: Production, graph: Graph, stages: Stages, placement: Placement, regions: Regions
) -> str:
    var, func = site.var, production.func
    assert var is not None
    names = stages.functions[func].args
    if not names:
        raise _NoSlide("it has no dimensions")
    _check_every_iteration_is_alike(site, var, production, stages, regions)
    box = regions.computed(production.site, func)[-1]
    moving = [d for d, (low, high) in enumerate(box) if var in low.free | high.free]
    if len(moving) > 1:
        raise _NoSlide(f"its window moves in both {names[moving[0]]} and {names[moving[1]]}")
    dimension = moving[0] if moving else len(names) - 1
    if any(
        slide.dimension == dimension
        for each in placement.productions[func]
        if each.storage is production.storage
        for slide in each.slides
    ):
        raise _NoSlide(f"it already slides in {names[dimension]} over another loop")
    inner_vars = {inner.var for inner in _between(production.site, site)}
    for stage in stages.of[func]:
        for d, (low, high) in enumerate(box):
            if d not in stage.pure and (d == dimension or inner_vars & (low.free | high.free)):
                raise _NoSlide(f"{stage.title} does not store at {names[d]} itself")

    low, high = box[dimension]
    upwards = step_bounds(low, var)[0] >= 0
    if not upwards and step_bounds(high, var)[1] > 0:
        raise _NoSlide(f"its window cannot be proved to move one way in {names[dimension]}")
    before = alg.Substitution({var: alg.add(var, -1)})
    gaps = alg.sub(low, before(high)), alg.sub(before(low), high)
    if any(gap.op == "const" and gap.data > 0 for gap in gaps):
        raise _NoSlide("one iteration's window does not overlap the next")

    # The Funcs with a loop that an earlier slide has taken to run just once.
    pinned = {
        nest.production.func
        for nest in placement.nests
        for each, loop in nest.loops.items()
        if each.value and loop.name != OUTERMOST
    }
    if not alg.at_most(gaps[not upwards], ONE) and any(each is func or graph.depends_on(func, each) for each in pinned):
        raise _NoSlide("it might have gaps to fill, and another window already relies on the size of its region")
    _check_producers_keep_up(site, production, dimension, upwards, graph, regions)

    first = regions.loop_range(site)[0]
    # A consumer that starts early needs this window early too.
    origin = reduce(
        alg.minimum, [start for other, start in site.rewound.items() if graph.depends_on(other.func, func)], first
    )
    start = _rewound_start((low, high) if upwards else (alg.sub(ZERO, high), alg.sub(ZERO, low)), var, origin)
    if start is None or start is origin or inner_vars & start.free:
        production.slides.append(Slide(site, dimension, upwards, origin, None, origin is not first))
        warm_up = "The first iteration computes the whole window"
    else:
        floor = reduce(alg.minimum, site.rewound.values(), first)
        production.slides.append(Slide(site, dimension, upwards, origin, floor, origin is not first))
        site.rewound[production] = start
        early = alg.sub(first, start)
        lead = counted(early.data, "iteration") if early.op == "const" else "some iterations"
        warm_up = f"The loop starts {lead} early to fill the window"
    regions.forget()
    if not moving:
        return f"Its region does not change over {site}, so only the first iteration computes it."
    return f"It slides to {'higher' if upwards else 'lower'} {names[dimension]} over {site}. {warm_up}."


def _check_every_iteration_is_alike(
    site: Site, var: Term, production: Production, stages: Stages, regions: Regions
) -> None:
    """Whatever runs the production in one iteration must have run it in the one before."""
    if len(production.site.nests) < len(site.nests):
        raise _NoSlide("compute_with shares that loop, so its consumer may sit out some iterations")
    for made in [nest.production for inner in _between(production.site, site) for nest in inner.nests]:
        if stages.functions[made.func].schedule.memoized and site in made.site.outwards():
            raise _NoSlide(f"{made.func.label} is memoized, so it may sit out some iterations")
    for inner in reversed([*_between(production.site, site), site]):
        if inner.loop and inner is not site:
            low, high = regions.loop_range(inner)
            if low is high and inner.value is None and len(inner.nests) == 1:
                inner.value = low
                regions.forget()
            if var in low.free | high.free and not (low is high and inner.value):
                raise _NoSlide(f"the range of the inner loop {inner} depends on it")
        for guard in [regions.resolver(nest)(guard) for nest, guard in inner.guards]:
            if var in guard.free and not (guard.op == "le" and step_bounds(guard.args[0], var)[0] >= 0):
                raise _NoSlide(f"a condition in {inner} may skip an iteration that later ones would rely on")


def _check_producers_keep_up(
    site: Site, production: Production, dimension: int, upwards: bool, graph: Graph, regions: Regions
) -> None:
    """A consumer's tail can pull the window ahead of what a producer further out has computed, into junk."""
    for outer, source, reach in _reaches(site, production, graph, regions):
        low, high = regions.window(outer, production.func)[dimension]
        if not (alg.at_most(reach[dimension][1], high) if upwards else alg.at_most(low, reach[dimension][0])):
            raise _NoSlide(f"a consumer's tail would make it keep values that {source.label} does not cover")


def _spoiling_producer(slide: Slide, production: Production, graph: Graph, regions: Regions) -> FuncSymbol | None:
    """In a dimension that does not slide, junk from one tile's tail can land on what another tile keeps."""
    for outer, source, reach in _reaches(slide.site, production, graph, regions):
        tiles = {each.var for each in _between(outer, slide.site)}
        for d, (low, high) in enumerate(regions.window(outer, production.func)):
            is_tiled = d != slide.dimension and tiles & (low.free | high.free)
            if is_tiled and not (alg.at_most(low, reach[d][0]) and alg.at_most(reach[d][1], high)):
                return source
    return None


def _reaches(
    site: Site, production: Production, graph: Graph, regions: Regions
) -> Iterator[tuple[Site, FuncSymbol, list[Span]]]:
    """Each level out to `site` that has a producer of the Func, the producer, and all that the Func computes there."""
    levels = _between(production.site, site)
    for depth, inner in enumerate(levels):
        assert inner.parent is not None
        made = [each.func for first in inner.parent.produced for each in first.group]
        if source := next((func for func in made if graph.depends_on(production.func, func)), None):
            reach = regions.window(production.site, production.func)
            for loop in levels[: depth + 1]:
                reach = sweep(reach, {loop.var: regions.loop_range(loop)} if loop.var else {})
            yield inner.parent, source, reach


def _rewound_start(window: Span, var: Term, origin: Term) -> Term | None:
    """The latest start from which a rising window, filled a step at a time, is full at `origin`."""
    low, high = window
    step, most = step_bounds(high, var)
    if not 0 < step == most:
        return None
    behind = alg.sub(alg.substitute(low, var, origin), alg.substitute(high, var, ZERO))
    return alg.minimum(origin, alg.add(alg.div(alg.add(behind, -1), const(int(step))), 1))
