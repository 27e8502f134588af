"""What a stage's splits and fuses mean: the range of each loop, and the stage's variables in terms of the loops."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from refhalide.ir.expr import Node
from refhalide.ir.schedule import OUTERMOST, Fuse, Rename, Split, StageSchedule, TailStrategy
from refhalide.ir.types import I32
from refhalide.lower.stages import Stage
from refhalide.schedule.directives import BLENDS
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.intervals import Span
from refhalide.symbolic.terms import ONE, ZERO, Term, make

_GUARDS = (TailStrategy.GuardWithIf, TailStrategy.Predicate)
_SHIFTS = (TailStrategy.ShiftInwards, TailStrategy.ShiftInwardsAndBlend)


@dataclass(frozen=True)
class Tail:
    """A masked split of `span`, whose last tile may be partial.

    For a blend, `stores_new` is at most zero where Halide's own mask is true. That mask takes any tile past the last
    for the last, so it is used only to skip work, and never to decide a value.
    """

    split: Split
    span: Span
    last_tile: Term
    inner: Term
    is_whole: Term
    stores_new: Term | None

    def changed(self, change: Callable[[Term], Term]) -> "Tail":
        low, high, last_tile, inner, is_whole = map(change, (*self.span, self.last_tile, self.inner, self.is_whole))
        return Tail(self.split, (low, high), last_tile, inner, is_whole, self.stores_new and change(self.stores_new))


@dataclass(frozen=True)
class Tiling:
    """A split of `extent` by `factor`. If it `is_masked`, a partial tile runs other code than a whole one."""

    extent: Term
    factor: Term
    is_masked: bool

    @property
    def may_leave_a_tail(self) -> bool:
        """False if it is known at compile time whether it does."""
        return alg.mod(self.extent, self.factor).op != "const"

    def changed(self, change: Callable[[Term], Term]) -> "Tiling":
        return Tiling(change(self.extent), change(self.factor), self.is_masked)


@dataclass
class Iteration:
    """`values` are the stage's variables. `loaded_at` and `stored_at` are the same, with the limits that masks imply.

    Past a tail: `guards` skip the iteration, `loads` mask its loads, `stores` skip its store, and `blends` make the
    store put back what was there.
    """

    values: dict[str, Term]
    loaded_at: dict[str, Term]
    stored_at: dict[str, Term]
    guards: list[Term] = field(default_factory=list)
    loads: list[Term] = field(default_factory=list)
    stores: list[Term] = field(default_factory=list)
    blends: list[Term] = field(default_factory=list)
    tails: list[Tail] = field(default_factory=list)


class Splits:
    """`ranges` has every variable and loop of the stage, in terms of `stage.ends`."""

    def __init__(self, stage: Stage, schedule: StageSchedule, fixed: Callable[[Node], Term]) -> None:
        self._stage, self._rewrites = stage, schedule.rewrites
        self.ranges: dict[str, Span] = {**stage.ends, **stage.ranges, OUTERMOST: (ZERO, ZERO)}
        self.factors = {step: fixed(step.factor) for step in schedule.rewrites if isinstance(step, Split)}
        self._even: set[Split] = set()
        # What each extent is known at compile time to be a multiple of.
        multiples = {name: alg.extent(*span) for name, span in stage.ranges.items()}
        for bound in stage.function.schedule.bounds:
            if known := bound.extent or bound.modulus:
                multiples[bound.var] = fixed(known)
        for step in schedule.rewrites:
            match step:
                case Split():
                    factor, count = self.factors[step], alg.extent(*self.ranges[step.old])
                    self.ranges[step.inner] = ZERO, alg.add(factor, -1)
                    self.ranges[step.outer] = ZERO, alg.div(alg.add(count, -1), factor)
                    multiples[step.inner] = factor
                    if factor is ONE or (step.old in multiples and alg.mod(multiples[step.old], factor) is ZERO):
                        self._even.add(step)
                        multiples[step.outer] = alg.div(multiples.get(step.old, ONE), factor)
                case Fuse():
                    inner, outer = (alg.extent(*self.ranges[name]) for name in (step.inner, step.outer))
                    # Two empty ranges must not multiply into a full one.
                    self.ranges[step.fused] = ZERO, alg.add(alg.mul(inner, alg.maximum(outer, ZERO)), -1)
                    if step.inner in multiples and step.outer in multiples:
                        multiples[step.fused] = alg.mul(multiples[step.inner], multiples[step.outer])
                case Rename():
                    self.ranges[step.new] = self.ranges[step.old]

    def tilings(self, loop: str, resolve: Callable[[Term], Term]) -> tuple[Tiling, ...]:
        """The splits that the loop is the inner part of, and that may be uneven."""
        found, names = [], {loop}
        for step in reversed(self._rewrites):
            if isinstance(step, Rename) and step.new in names:
                names.add(step.old)
            elif isinstance(step, Fuse) and step.fused in names:
                names |= {step.inner, step.outer}
            elif isinstance(step, Split) and step.inner in names:
                names.add(step.old)
                extent, factor = resolve(alg.extent(*self.ranges[step.old])), self.factors[step]
                if step.tail is not TailStrategy.RoundUp and step not in self._even:
                    found.append(Tiling(extent, factor, step.tail not in (TailStrategy.ShiftInwards, *BLENDS)))
        return tuple(found)

    def iteration(self, loops: Mapping[str, Term]) -> Iteration:
        found = Iteration({}, {}, {})
        found.values = self._variables(loops, (), found)
        if not (found.guards or found.loads or found.stores):
            found.loaded_at = found.stored_at = found.values
            return found
        found.loaded_at = self._variables(loops, (*_GUARDS, TailStrategy.PredicateLoads), None)
        found.stored_at = self._variables(loops, (*_GUARDS, TailStrategy.PredicateStores), None)
        return found

    def _variables(
        self, loops: Mapping[str, Term], limited: tuple[TailStrategy, ...], masks: Iteration | None
    ) -> dict[str, Term]:
        known = dict(loops)
        for step in reversed(self._rewrites):
            match step:
                case Split():
                    low, high = self.ranges[step.old]
                    factor, even = self.factors[step], step in self._even
                    start = base = alg.add(low, alg.mul(known[step.outer], factor))
                    if step.tail in _SHIFTS and not even:
                        base = alg.minimum(base, alg.extent(factor, high))
                    value = alg.add(base, known[step.inner])
                    known[step.old] = (
                        make("at_most", I32, (value, high), step.tail in _GUARDS)
                        if step.tail in limited and not even
                        else value
                    )
                    if masks and not even and step.tail not in (TailStrategy.RoundUp, TailStrategy.ShiftInwards):
                        self._mask(masks, step, alg.le(value, high), alg.le(start, value))
                        masks.tails.append(self._tail(step, known[step.outer], known[step.inner]))
                case Fuse():
                    width = alg.extent(*self.ranges[step.inner])
                    known[step.inner] = alg.add(self.ranges[step.inner][0], alg.mod(known[step.fused], width))
                    known[step.outer] = alg.add(self.ranges[step.outer][0], alg.div(known[step.fused], width))
                case Rename():
                    known[step.old] = known[step.new]
        return {name: known[name] for name in self._stage.variables}

    def _tail(self, step: Split, outer: Term, inner: Term) -> Tail:
        factor, count = self.factors[step], alg.extent(*self.ranges[step.old])
        spare, whole_tiles = alg.mod(alg.sub(ZERO, count), factor), alg.div(count, factor)
        if step.tail is TailStrategy.RoundUpAndBlend:
            past, lane = alg.extent(self.ranges[step.outer][1], outer), alg.extent(alg.sub(factor, spare), inner)
        else:
            past, lane = alg.extent(whole_tiles, outer), alg.sub(spare, inner)
        stores_new = alg.minimum(past, lane) if step.tail in BLENDS else None
        return Tail(step, self.ranges[step.old], self.ranges[step.outer][1], inner, alg.le(past, ZERO), stores_new)

    def _mask(self, masks: Iteration, step: Split, in_range: Term, not_repeated: Term) -> None:
        match step.tail:
            case TailStrategy.GuardWithIf | TailStrategy.Predicate:
                masks.guards.append(in_range)
            case TailStrategy.PredicateLoads:
                masks.loads.append(in_range)
                # A shift can fold the masked points back onto good ones, which Halide then overwrites.
                if any(isinstance(other, Split) and other.tail in _SHIFTS for other in self._rewrites):
                    masks.blends.append(in_range)
            case TailStrategy.PredicateStores:
                masks.stores.append(in_range)
            case TailStrategy.RoundUpAndBlend:
                masks.blends.append(in_range)
            case TailStrategy.ShiftInwardsAndBlend:
                masks.blends.append(not_repeated)
