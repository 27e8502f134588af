"""The halos of a tile kernel's steps. Bounds inference is asked about a tile that lies clear of every edge."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from refhalide.ir.expr import FuncSymbol
from refhalide.lower import statements as st
from refhalide.lower.graph import Target
from refhalide.lower.lowering import needed_of
from refhalide.lower.stages import Box, Stage
from refhalide.models.iterations import Iterations, Run
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.intervals import union
from refhalide.symbolic.monotonicity import step_bounds
from refhalide.symbolic.terms import Term, const, make, symbol, walk

# A scale is measured between tiles this far apart. Every small denominator divides it.
_FAR = 840


@dataclass(frozen=True)
class Reach:
    """How a region moves along one axis of the grid. `scale` is its pixels to one of the output's.

    `halo` is its wider side, and `spare` both sides together.
    """

    dimension: int
    scale: Fraction
    core: int
    halo: int
    spare: int


@dataclass(frozen=True)
class Step:
    """Each has an entry for each axis of the grid. `tile` is the Func's own. Halos are in the pixels it reads.

    None is a halo that bounds inference cannot tell.
    """

    func: FuncSymbol
    tile: list[Reach | None]
    local: list[int | None]
    cumulative: list[int | None]


def steps_of(run: Run, blocks: Sequence[st.For], grid: Sequence[int]) -> list[Step]:
    """Producers first. `blocks` are the kernel's block loops, innermost first."""
    stores = [each for each in st.within(blocks[0].body) if isinstance(each, st.Store)]
    output = next(store for store in stores if store.stage.function.symbol in blocks[0].writes)
    tiles = _Tiles(run, output, blocks, grid)
    stages: dict[FuncSymbol, list[Stage]] = {}
    for store in stores:
        stages.setdefault(store.stage.function.symbol, []).append(store.stage)
    regions: dict[Target, Box] = dict.fromkeys(blocks[0].writes, tiles.output)
    steps = []
    for func in [func for func in run.nest.funcs if func in stages]:
        if (region := regions.get(func)) is None:
            continue
        read = _read(run, stages[func], region)
        regions |= {target: union(regions.get(target), box) for target, box in read.items()}
        tile = tiles.reach(region)
        sources = {target: tiles.reach(box) for target, box in read.items()}
        alone = [tiles.reach(box) for box in _read(run, stages[func], tiles.core(region, tile)).values()]
        local: list[int | None] = []
        cumulative: list[int | None] = []
        for axis, own in enumerate(tile):
            followed = _followed(stages[func], own.dimension) if own else set()
            is_known = own is not None and all(sources[target][axis] for target in followed & sources.keys())
            near = max((found.halo for each in alone if (found := each[axis])), default=0)
            # An ingest has only the halo of its own tile, however its input's samples are packed.
            is_ingest = not near and not any(isinstance(target, FuncSymbol) for target in followed)
            far = [own] if is_ingest else [each[axis] for each in sources.values()]
            local.append(near if is_known else None)
            cumulative.append(max((each.halo for each in far if each), default=0) if is_known else None)
        steps.append(Step(func, tile, local, cumulative))
    return steps[::-1]


def _followed(stages: Sequence[Stage], dimension: int) -> set[Target]:
    """What the stages read at a place that follows this dimension, and not only through data, as a lookup does."""
    found = set()
    for stage in [stage for stage in stages if dimension in stage.pure]:
        follows = {stage.variables[stage.pure[dimension]]}
        for term in walk([*stage.values, stage.predicate]):
            if any(arg in follows for arg in term.args):
                if term.op == "load":
                    found.add(term.data[0])
                else:
                    follows.add(term)
    return found - {stages[0].function.symbol}


def _read(run: Run, stages: Sequence[Stage], region: Box) -> dict[Target, Box]:
    found: dict[Target, Box] = {}
    for stage in stages:
        cover = stage.over({name: region[d] for d, name in stage.pure.items()} | stage.ranges)
        for target, box in stage.touched.items():
            if target is not stage.function.symbol:
                spans = [(_interior(run.bind(cover(low))), _interior(run.bind(cover(high)))) for low, high in box]
                found[target] = union(found.get(target), spans)
    return found


def _interior(root: Term) -> Term:
    """Without the clamps to an image's edges."""
    made: dict[Term, Term] = {}
    for term in walk([root]):
        args = tuple([made[arg] for arg in term.args])
        moving = tuple([arg for arg in args if arg.free]) if term.op in ("min", "max") and term.free else args
        if len(moving) < len(args) and moving:
            made[term] = moving[0] if len(moving) == 1 else make(term.op, term.type, moving)
        else:
            made[term] = term if args == term.args else alg.apply(term.op, term.type, args, term.data)
    return made[root]


class _Tiles:
    """`output` is the tile of the kernel's own Func, in terms of a symbol for each axis of the grid."""

    def __init__(self, run: Run, store: st.Store, blocks: Sequence[st.For], grid: Sequence[int]) -> None:
        self._run = run
        self._grid = grid
        self._symbols = [symbol("block") for _ in blocks]
        needed = needed_of(run.request.program)[store.stage.function.symbol]
        self.output = [(run.bind(low), run.bind(high)) for low, high in needed]
        self._tiles: dict[int, tuple[int, int]] = {}
        point = run.placed(store, store.stage.site)
        for axis, loop in enumerate(blocks):
            moved = [d for d in store.stage.pure if loop.var in point[d].free]
            size = step_bounds(point[moved[0]], loop.var)[1] if len(moved) == 1 else 0
            if 0 < size < math.inf and not self.output[moved[0]][0].free:
                origin = self.output[moved[0]][0]
                low = alg.add(origin, alg.mul(self._symbols[axis], const(int(size))))
                self.output[moved[0]] = low, alg.add(low, int(size) - 1)
                self._tiles[axis] = origin.data, int(size)

    def _along(self, axis: int, term: Term, blocks: Sequence[int]) -> list[int]:
        variables: Mapping[Term, object] = dict.fromkeys(self._symbols, 0)
        now = Iterations(self._run.bind, variables, len(blocks)).at(self._symbols[axis], np.array(blocks)[:, None])
        return list(now.spread(now.of(term))[:, 0].tolist())

    def reach(self, region: Box) -> list[Reach | None]:
        return [self._reach(axis, region) if axis in self._tiles else None for axis in range(len(self._symbols))]

    def _reach(self, axis: int, region: Box) -> Reach | None:
        found = []
        for d, (low, high) in enumerate(region):
            if low.free == high.free == {self._symbols[axis]}:
                origin, size = self._tiles[axis]
                blocks = range(self._grid[axis])
                near, far = self._along(axis, low, [0, _FAR])
                scale = Fraction(far - near, _FAR * size)
                ends = zip(blocks, self._along(axis, low, blocks), self._along(axis, high, blocks), strict=True)
                core = math.ceil(abs(scale) * size)
                halo = 0
                spare = 0
                for block, first, last in ends:
                    start, stop = scale * (origin + block * size), scale * (origin + (block + 1) * size)
                    sides = math.floor(start) - first, last + 1 - math.ceil(stop)
                    spare = max(spare, last + 1 - first - core)
                    # A flip has no fixed origin, so its halo is taken as even.
                    halo = max(halo, *sides) if scale > 0 else -(-spare // 2)
                if scale:
                    found.append(Reach(d, scale, core, halo, spare))
        return max(found, key=lambda each: each.halo, default=None)

    def core(self, region: Box, reaches: Sequence[Reach | None]) -> Box:
        """The region without its halo."""
        core = list(region)
        for axis, reach in enumerate(reaches):
            if reach and reach.scale > 0:
                origin, size = self._tiles[axis]
                up, down = reach.scale.as_integer_ratio()
                start = alg.add(alg.mul(self._symbols[axis], const(size * up)), origin * up)
                core[reach.dimension] = alg.div(start, const(down)), alg.div(alg.add(start, size * up - 1), const(down))
        return core
