"""Which points of each Func are asked for, found by evaluating the indices of every call."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from oracle.algorithm import Stage
from oracle.arrays.evaluate import Evaluator
from oracle.arrays.regions import Box, Region, lanes_of, region_around, union
from oracle.arrays.steps import Steps
from oracle.arrays.values import Lanes, usable_indices
from refhalide.ir.expr import Call, FuncSymbol, Node, ReductionVar, Var, postorder

_MOST_LANES = 1 << 20
# A Func, and the indices at which a stage reads or writes it.
Access = tuple[FuncSymbol, tuple[Node, ...]]


@dataclass
class Demand:
    """A box may hold points that nobody asks for. `need` is about how many are asked for, counting repeats."""

    regions: list[Region] = field(default_factory=list)
    need: int = 0

    def add(self, region: Region, need: int) -> None:
        self.regions.append(region)
        self.need += need

    def settled(self) -> "Demand":
        """As one region."""
        region = union(self.regions, self.need)
        return Demand([region], min(self.need, region.size))

    @property
    def region(self) -> Region:
        [region] = self.regions
        return region


def demands_of(
    stage: Stage, wanted: Demand, domain: Box, evaluator: Evaluator, provide: Callable[[FuncSymbol, Demand], None]
) -> dict[FuncSymbol, Demand]:
    """What a stage reads of each Func, and writes of its own, to give the points that are wanted.

    An index may itself read a Func. `provide` is told to compute that one first. The predicate is ignored, which
    only asks for more.
    """
    demands: dict[FuncSymbol, Demand] = defaultdict(Demand)
    if not domain.size:
        return demands
    pure = wanted.region.projected(stage.pure_positions)
    need = min(wanted.need, pure.size) * domain.size
    for accesses in _by_depth(stage):
        roots = tuple(dict.fromkeys(index for _, point in accesses for index in point))
        nodes = postorder(roots)
        for func in dict.fromkeys(node.func for node in nodes if isinstance(node, Call)):
            if func in demands:
                provide(func, demands[func].settled())
        for lanes in _lanes(stage, nodes, pure, domain):
            values = dict(zip(roots, evaluator.evaluate(roots, stage, lanes)[0], strict=True))
            for func, point in accesses:
                asked = [values[index] for index in point]
                if (indices := usable_indices(asked)) is not None:
                    demands[func].add(region_around(indices, need), need * lanes.size // (pure.size * domain.size) + 1)
                    if others := evaluator.alternatives(asked):
                        demands[func].add(region_around(others, need), 1)
    return demands


def _by_depth(stage: Stage) -> list[list[Access]]:
    """Those whose indices read no Func, then those whose indices read these, and so on.

    Where an update's own values choose an index, nothing can be known beforehand.
    """
    depths: dict[Node, float] = {}
    accesses: dict[Access, float] = {}
    for node in stage.guard + stage.body:
        depths[node] = max([depths[arg] for arg in node.args], default=0)
        if isinstance(node, Call):
            accesses[node.func, node.args] = depths[node]
            depths[node] += math.inf if node.func is stage.func else 1
    if stage.before:
        site = stage.definition.args
        accesses[stage.func, site] = max([depths[arg] for arg in site], default=0)
    known = sorted(set(accesses.values()) - {math.inf})
    return [[access for access, depth in accesses.items() if depth == level] for level in known]


def _lanes(stage: Stage, nodes: Sequence[Node], pure: Region, domain: Box) -> Iterator[Lanes]:
    """All at once if that makes no large array, as when each index depends on a variable or two."""
    axes = _axes(stage, pure, domain)
    spanned: dict[Node, frozenset[tuple[str, int]]] = {}
    for node in nodes:
        own = [axes[node.name]] if isinstance(node, Var | ReductionVar) else []
        spanned[node] = frozenset(own).union(*[spanned[arg] for arg in node.args])
    if all(math.prod(length for _, length in each) <= _MOST_LANES for each in [*spanned.values(), *zip(axes.values())]):
        yield Steps(domain, lanes_of(pure)).lanes(0, domain.size)
        return
    for _, block in pure.blocks(_MOST_LANES):
        steps = Steps(domain, block)
        for batch in steps.batches(0, domain.size, _MOST_LANES):
            yield steps.lanes(*batch)


def _axes(stage: Stage, pure: Region, domain: Box) -> dict[str, tuple[str, int]]:
    """For each variable, a name for the axis of the lanes along which it varies, and its length."""
    count = len(stage.pure_positions)
    if isinstance(pure, Box):
        axes = list(zip(stage.variables, pure.extents, strict=False))
    else:
        axes = [("points", pure.size)] * count
    if domain.extents:
        axes += [("row", domain.extents[0])] + [("rows", domain.size // domain.extents[0])] * len(domain.extents[1:])
    return dict(zip(stage.variables, axes, strict=True))
