"""Which of a blend's masked stores happen at all.

A masked store puts back the old value, so this changes traces and counts and never memory. Halide's optimiser removes
such stores where it can isolate them, and these rules are what it has been observed to do.
"""

from refhalide.ir.schedule import LoopKind, Partition, TailStrategy
from refhalide.lower.plan import Nest, Site
from refhalide.lower.regions import Regions
from refhalide.lower.splits import Tail
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.intervals import Span, sweep
from refhalide.symbolic.terms import TRUE, ZERO, Term


def survives(nest: Nest, regions: Regions) -> Term:
    """The condition under which the nest's store is not removed."""
    blends = [tail for tail in nest.iteration.tails if tail.stores_new is not None]

    return alg.both(*[_survives(nest, tail, regions) for tail in blends])


def _survives(nest: Nest, tail: Tail, regions: Regions) -> Term:
    assert tail.stores_new is not None
    resolve, sites = regions.resolver(nest), list(nest.loops)
    inner, mask = resolve(tail.inner), resolve(tail.stores_new)
    outer = next((each for each in sites if nest.loops[each].name == tail.split.outer), None)
    last_tile = resolve(nest.splits.ranges[tail.split.outer][1])
    is_one_tile = alg.upper_limit(last_tile) <= 0 if outer and not nest.production.slides else last_tile is ZERO
    # Only whole iterations of a loop that is neither unrolled nor a vector are removed.
    whole: dict[Term, Span] = {}
    for site in [nest.leaf, *reversed(sites)]:
        if site.produced or site is sites[0] or _is_predicated(nest, tail, is_one_tile):
            return TRUE
        if site.loop and site.var:
            low, high = regions.loop_range(site)
            is_rolled = site.loop.kind not in (LoopKind.VECTORIZED, LoopKind.UNROLLED) and low is not high
            if is_rolled and (is_one_tile or site.var in inner.free):
                break
            if site.loop.kind is LoopKind.VECTORIZED and site.var in inner.free and not is_one_tile:
                return TRUE
            whole[site.var] = low, high
    for site in sites:
        if site.var and site.var not in whole and nest.loops[site].kind is LoopKind.VECTORIZED:
            if tail.split.tail is TailStrategy.ShiftInwardsAndBlend and is_one_tile and site.var not in mask.free:
                return TRUE
            whole[site.var] = regions.loop_range(site)
    wanted = alg.le(sweep([(mask, mask)], whole)[0][0], ZERO)
    if any(atom.op != "symbol" for atom in alg.parts(inner)[0]) and not is_one_tile:
        return TRUE
    if is_one_tile:
        return wanted
    # Otherwise the outer loop must first be partitioned, so that its last iteration stands alone.
    if outer is None or not _can_partition(outer, inner, sites[sites.index(outer) + 1 :]):
        return TRUE
    low, high = (resolve(end) for end in nest.splits.ranges[tail.split.old])
    if tail.split.tail is TailStrategy.ShiftInwardsAndBlend and not _is_plain(low, high):
        return TRUE
    others = _likely_conditions(nest, outer, regions, tail)
    if any(outer.var in condition.free for condition in others):
        return TRUE
    # Loops inside the edge iterations of another partitioned loop are left whole.
    outside = {site.var for site in outer.outwards()}
    steady = alg.both(*[condition for condition in others if condition.free and condition.free <= outside])
    return alg.either(wanted, alg.negation(steady))


def _is_predicated(nest: Nest, tail: Tail, is_one_tile: bool) -> bool:
    """A predicate along the same variable hides that the store does nothing."""
    origin = tail.split.old.partition(".")[0]
    splits = [each.split for each in nest.iteration.tails if each.split.old.partition(".")[0] == origin]
    earlier = [] if is_one_tile else splits[splits.index(tail.split) :]
    masks_load = any(each.tail is TailStrategy.PredicateLoads for each in earlier)
    return masks_load or any(each.tail is TailStrategy.PredicateStores for each in splits)


def _can_partition(outer: Site, inner: Term, inside: list[Site]) -> bool:
    assert outer.loop is not None
    if outer.loop.kind in (LoopKind.VECTORIZED, LoopKind.UNROLLED) or outer.loop.partition is Partition.Never:
        return False
    return inner.free <= {site.var for site in inside}


def _is_plain(low: Term, high: Term) -> bool:
    atoms = alg.parts(high)[0]
    return not low.free and all(factor == 1 for factor in atoms.values())


def _likely_conditions(nest: Nest, loop: Site, regions: Regions, besides: Tail) -> list[Term]:
    """What Halide partitions loops on: being inside a boundary condition, and a tile being whole."""
    resolve = regions.resolver(nest)
    at_point = alg.Substitution({nest.stage.variables[n]: resolve(v) for n, v in nest.iteration.values.items()})
    conditions = [at_point(condition) for condition in nest.stage.interior]
    for each in dict.fromkeys(other for site in loop.outwards() for other in site.nests):
        conditions += [regions.resolver(each)(tail.is_whole) for tail in each.iteration.tails if tail is not besides]
    return conditions
