"""The array form, set to note the branches that it takes and the work that it does."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from oracle.algorithm import Stage
from oracle.arrays.engine import Engine
from oracle.arrays.errors import Unfinished
from oracle.arrays.evaluate import Batch, Evaluator, Finder
from oracle.arrays.flaws import Flaws
from oracle.arrays.values import Data, Lanes, Mask, Span, Value, usable_indices
from oracle.coverage.branches import CHOICES, Branch, Fork, arms_taken, forks_of
from refhalide.ir.expr import FuncSymbol, ImageSymbol, Load, Node, Op
from refhalide.ir.operators import Trait, having
from refhalide.ir.printing import show
from refhalide.ir.program import Request
from refhalide.support.errors import UndefinedError

# Work is counted in lanes of one node. A call of numpy, with its share of the pixel form's checks, takes this many.
_WORK_OF_A_CALL = 20_000
_MAY_LEAVE_THE_REALS = having(Trait.INEXACT) | {"sqrt", "mul", "div", "reinterpret"}
_EVERY_LANE = np.ones(1, bool)


@dataclass
class Watch:
    """`offered` has the branches of each fork whose value was used, and `reached` those that were taken.

    `non_finite` has the nodes whose NaN or infinity was used. If `tolerated` is given, any other such node ends the
    run, as does more work than `most_work`.

    If `reads` is given, it gains the least and the greatest index of each input, by dimension.
    """

    reached: set[Branch] = field(default_factory=set)
    tolerated: Collection[Node] | None = None
    most_work: float = math.inf
    reads: dict[ImageSymbol, list[Span]] | None = None
    offered: dict[Branch, None] = field(default_factory=dict)
    non_finite: set[Node] = field(default_factory=set)
    work: int = 0


@dataclass
class _Notes:
    """Of one batch."""

    selectors: dict[Node, Data] = field(default_factory=dict)
    ways: dict[Node, list[Mask]] = field(default_factory=dict)
    non_finite: dict[Node, Mask] = field(default_factory=dict)


class WatchingEngine(Engine):
    def __init__(
        self,
        watch: Watch,
        request: Request,
        stages: Mapping[FuncSymbol, Stage],
        flaws: Flaws,
        report: Callable[[float], object],
        prints: bool,
    ) -> None:
        super().__init__(request, stages, flaws, report, prints)
        self._evaluator = _Watcher(watch, request, flaws, self._find)
        watch.offered |= {Branch(stage): None for last in stages.values() for stage in last.chain[1:]}


class _Watcher(Evaluator):
    def __init__(self, watch: Watch, request: Request, flaws: Flaws, find: Finder) -> None:
        super().__init__(request, flaws, find)
        self._watch = watch
        self._open: dict[Stage, dict[Node, Fork]] = {}
        # A read can start another evaluation.
        self._notes: list[_Notes] = []

    def evaluate(
        self, roots: tuple[Node, ...], stage: Stage, lanes: Lanes, prints: bool = False
    ) -> tuple[list[Value], Data | None]:
        """Only an evaluation that prints counts. The others are plans and trials."""
        watch = self._watch
        watch.work += len(self._order(roots)) * (lanes.size + _WORK_OF_A_CALL)
        if watch.work > watch.most_work:
            raise Unfinished("It takes far more work than the first data.")
        if stage not in self._open:
            self._open[stage] = {node: each for node, each in forks_of(stage).items() if self._is_open(stage, each)}
        self._notes.append(notes := _Notes())
        try:
            result = super().evaluate(roots, stage, lanes, prints)
        finally:
            self._notes.pop()
        if prints and stage.index and roots != (stage.definition.predicate,):
            watch.reached.add(Branch(stage))
        if notes.ways or notes.non_finite:
            self._note_what_is_used(roots, stage, notes)
        return result

    def value_of(self, node: Node, operands: Sequence[Value], batch: Batch) -> Value:
        value = super().value_of(node, operands, batch)
        if isinstance(node, Load) and self._watch.reads is not None and (indices := usable_indices(operands)):
            spans = [index.measured for index in indices]
            pairs = zip(spans, self._watch.reads.get(node.image, spans), strict=True)
            self._watch.reads[node.image] = [(min(a, c), max(b, d)) for (a, b), (c, d) in pairs]
        if not batch.prints or not isinstance(node, Op):
            return value
        notes = self._notes[-1]
        if node.name in CHOICES:
            notes.selectors[node] = operands[0].data
        if fork := self._open[batch.stage].get(node):
            notes.ways[node] = fork.taken([each.data for each in operands], value.data)
        is_at_risk = node.type.is_float and (node.name in _MAY_LEAVE_THE_REALS or node.type.bits == 16)
        if is_at_risk and node not in self._watch.non_finite and not (is_finite := np.isfinite(value.data)).all():
            notes.non_finite[node] = ~is_finite
        return value

    def _is_open(self, stage: Stage, fork: Fork) -> bool:
        return any(Branch(stage, fork, way) not in self._watch.reached for way in range(fork.ways))

    def _note_what_is_used(self, roots: tuple[Node, ...], stage: Stage, notes: _Notes) -> None:
        """What happens in an arm that is not chosen does not count."""
        noted = {*notes.ways, *notes.non_finite}
        nodes = [node for node, _ in self._order(roots)]
        for node in nodes:
            if noted.intersection(node.args):
                noted.add(node)
        used: dict[Node, Mask] = dict.fromkeys(noted.intersection(roots), _EVERY_LANE)
        for node in reversed(nodes):
            lanes = used.pop(node, None)
            if lanes is None or not lanes.any():
                continue
            if node in notes.ways:
                self._note_ways(stage, node, notes.ways[node], lanes)
            if isinstance(node, Op) and node in notes.non_finite and (lanes & notes.non_finite[node]).any():
                self._note_non_finite(node)
            shares = [lanes] * len(node.args)
            if isinstance(node, Op) and node in notes.selectors and noted.intersection(node.args[1:]):
                shares[1:] = [lanes & arm for arm in arms_taken(node, notes.selectors[node])]
            for arg, share in zip(node.args, shares, strict=True):
                if arg in noted:
                    used[arg] = used[arg] | share if arg in used else share

    def _note_ways(self, stage: Stage, node: Node, ways: Sequence[Mask], lanes: Mask) -> None:
        fork = forks_of(stage)[node]
        for way, taken in enumerate(ways):
            branch = Branch(stage, fork, way)
            self._watch.offered[branch] = None
            if branch not in self._watch.reached and (lanes & taken).any():
                self._watch.reached.add(branch)
        if not self._is_open(stage, fork):
            self._open[stage].pop(node, None)

    def _note_non_finite(self, node: Op) -> None:
        self._watch.non_finite.add(node)
        if self._watch.tolerated is not None and node not in self._watch.tolerated:
            raise UndefinedError(f"{show(node)} is not finite.", node.source)
