"""Random directives for the loops of one stage."""

from collections.abc import Callable, Sequence
from typing import Any

import refhalide as hl
from conformance.fuzz.generation.dice import Dice
from conformance.fuzz.generation.profiles import Profile
from refhalide.ir.expr import Const
from refhalide.ir.schedule import Loop, LoopKind, Role, Split
from refhalide.schedule.directives import BLENDS, descendants

T = hl.TailStrategy
EXACT_TAILS = (T.GuardWithIf, T.Predicate)
_TAILS = {
    T.Auto: 5, T.GuardWithIf: 4, T.RoundUp: 3, T.ShiftInwards: 3, T.Predicate: 2,
    T.PredicateLoads: 1, T.PredicateStores: 1, T.ShiftInwardsAndBlend: 1, T.RoundUpAndBlend: 1,
}  # fmt: skip
# The masked tails come out as 128 scalar branches, which take Halide many seconds to compile.
_HVX_TAILS = {T.Auto: 5, T.RoundUp: 5, T.GuardWithIf: 2, T.RoundUpAndBlend: 1}
_VECTOR_BYTES = 128


def short_name(loop: Loop) -> str:
    """The name by which a directive knows the loop."""
    return loop.name.rpartition(".")[2]


def handle(loop: Loop) -> hl.Var | hl.RVar:
    """The loop as an argument of a directive."""
    return hl.Var(short_name(loop)) if loop.role is Role.PURE else hl.RVar(short_name(loop))


class Nest:
    """A stage being scheduled. The front end knows each directive's conditions, so one that fails them is not given.

    With `exact`, no tail goes past its region. Without `regroups`, a reduction keeps its order.
    """

    def __init__(self, dice: Dice, stage: hl.Stage, new_param: Callable[[int], hl.Param], exact: bool, regroups: bool):
        self.stage = stage
        self.regroups = regroups
        self._dice = dice
        self._new_param = new_param
        self._exact = exact
        self._tails = _TAILS
        ranges = stage._loops.definition.ranges
        self.extents = {each.name: int(each.extent.value) for each in ranges if isinstance(each.extent, Const)}
        self._used = {part for loop in stage._loops.loops for part in loop.name.split(".")} | {*stage._record.args}

    @property
    def loops(self) -> Sequence[Loop]:
        """Innermost first."""
        return self.stage._loops.loops[:-1]

    def attempt(self, directive: str, *args: Any) -> bool:
        """Gives the directive if it is legal, and says whether it was."""
        try:
            getattr(self.stage, directive)(*args)
        except hl.ScheduleError:
            return False
        return True

    def branch(self, stage: hl.Stage) -> "Nest":
        """For a specialization of this stage."""
        nest = Nest(self._dice, stage, self._new_param, self._exact, self.regroups)
        nest.extents = dict(self.extents)
        return nest

    def fresh(self, loop: Loop, suffix: str) -> hl.Var | hl.RVar:
        """An unused variable, named after `loop`."""
        stem = short_name(loop)
        name = (f"r{stem[-1]}" if "$" in stem and loop.role is not Role.PURE else stem.replace("$", "")) + suffix
        while name in self._used:
            name += suffix
        self._used.add(name)
        return hl.Var(name) if loop.role is Role.PURE else hl.RVar(name)

    def _tail(self, loop: Loop) -> T:
        if self._exact or loop.role is not Role.PURE:
            return T.GuardWithIf if self._tails is _HVX_TAILS else self._dice.pick(EXACT_TAILS)
        return self._dice.weighted(self._tails)

    def _serial(self, pure: bool = False) -> list[Loop]:
        return [each for each in self.loops if each.kind is LoopKind.SERIAL and (each.role is Role.PURE or not pure)]

    def reshape(self) -> None:
        """Splits, tiles, fuses, reorders and renames."""
        dice = self._dice
        moves: list[Callable[[], object]] = [self._split_any] * dice.weighted({0: 25, 1: 42, 2: 24, 3: 9})
        moves += [
            move
            for move, odds in ((self._tile, 10), (self._fuse, 14), (self._reorder, 30), (self._rename, 4))
            if dice.percent(odds)
        ]
        if self.loops:
            for move in dice.shuffled(moves):
                move()

    def _split_any(self) -> None:
        loop = self._dice.pick(self.loops)
        is_short = short_name(loop) in self.extents
        self.split(loop, self._dice.pick((2, 2, 3, 4) if is_short else (2, 4, 4, 3, 3, 8, 5, 6, 16, 1)), 6)

    def split(self, loop: Loop, factor: int, param_odds: int = 0) -> tuple[Any, Any] | None:
        """The outer and inner variables."""
        outer = self.fresh(loop, "o")
        inner = self.fresh(loop, "i")
        by_param = self._dice.percent(param_odds)
        amount = self._new_param(factor) if by_param else factor
        tail = self._tail(loop)
        for each in (tail, T.GuardWithIf):
            if self.attempt("split", handle(loop), outer, inner, amount, *([] if each is T.Auto else [each])):
                if not by_param:
                    self.extents[inner.name()] = factor
                return outer, inner
        return None

    def _tile(self, directive: str = "tile", count: int = 2) -> bool:
        loops = self._serial(pure=True)[:count]
        if len(loops) < count:
            return False
        outers, inners = ([self.fresh(loop, suffix) for loop in loops] for suffix in "oi")
        factors = [self._dice.pick((2, 4, 3, 8)) for _ in loops]
        if not self.attempt(directive, *map(handle, loops), *outers, *inners, *factors, self._tail(loops[0])):
            return False
        self.extents |= {inner.name(): factor for inner, factor in zip(inners, factors, strict=True)}
        return True

    def _fuse(self) -> None:
        loops = self.loops
        pairs = [
            (a, b)
            for i, a in enumerate(loops)
            for j, b in enumerate(loops)
            if (a.role is b.role is Role.PURE and i != j) or (j == i + 1 and Role.PURE not in (a.role, b.role))
        ]
        if pairs:
            inner, outer = self._dice.pick(pairs)
            fused = self.fresh(inner, "f")
            sides = [self.extents.get(short_name(each), 0) for each in (inner, outer)]
            if self.attempt("fuse", handle(inner), handle(outer), fused) and all(sides):
                self.extents[fused.name()] = sides[0] * sides[1]

    def _reorder(self) -> None:
        order = self._dice.shuffled(self.loops)
        kept = (loop for loop in self.loops if loop.role is not Role.PURE)
        in_order = [loop if loop.role is Role.PURE else next(kept) for loop in order]
        for each in (order, in_order) if self.regroups else (in_order,):
            if each == list(self.loops) or self.attempt("reorder", *map(handle, each)):
                return

    def _rename(self) -> None:
        loop = self._dice.pick(self.loops)
        renamed = self.fresh(loop, "n")
        if self.attempt("rename", handle(loop), renamed) and short_name(loop) in self.extents:
            self.extents[renamed.name()] = self.extents[short_name(loop)]

    def mark(self, profile: Profile, *, threads: bool) -> None:
        """Chooses how the loops run."""
        dice = self._dice
        is_ordered = any(loop.role is Role.ORDERED_REDUCTION for loop in self.loops)
        if profile.directives == "all" and self.regroups and is_ordered and dice.percent(15):
            self.attempt("atomic")
        for odds in (45, 4):
            self._mark(
                "vectorize", odds, [each for each in self._serial() if self._extent(each) in profile.vector_widths]
            )
        self._mark("unroll", 18, [each for each in self._serial() if 0 < self._extent(each) <= 4])
        self._mark("parallel", 18 if threads else 0, [each for each in self._serial() if not self._is_blended(each)])
        self._mark("serial", 1, self._serial())
        if self.loops and dice.percent(6):
            # Not Always: Halide refuses that unless its optimiser happens to find something to partition.
            var = handle(dice.pick(self.loops))
            calls: dict[str, list[Any]] = {
                "partition": [var, hl.Partition.Never],
                "never_partition": [[var]],
                "never_partition_all": [],
            }
            name = dice.pick(list(calls))
            self.attempt(name, *calls[name])
        if dice.percent(1) and not self.stage._loops.atomic:
            # Last, so that it permits nothing. With `atomic`, it would vouch for an order.
            self.attempt("allow_race_conditions")

    def _extent(self, loop: Loop) -> int:
        return self.extents.get(short_name(loop), 0)

    def _is_blended(self, loop: Loop) -> bool:
        """Halide refuses threads over any loop that a blend's variable went into."""
        schedule = self.stage._loops
        roots = [s.old.partition(".")[0] for s in schedule.rewrites if isinstance(s, Split) and s.tail in BLENDS]
        return loop.name in descendants(schedule, roots)

    def _mark(self, directive: str, odds: int, candidates: Sequence[Loop]) -> None:
        if candidates and self._dice.percent(odds):
            self.attempt(directive, handle(self._dice.pick(candidates)))

    def for_hvx(self, element_bytes: int, *, threads: bool) -> None:
        """Whole vectors along the first variable, in rows or strips."""
        dice = self._dice
        pure = self._serial(pure=True)
        if not pure:
            return
        self._tails = _HVX_TAILS
        lanes = {"bytes": _VECTOR_BYTES, "elements": _VECTOR_BYTES // element_bytes, "double": 2 * _VECTOR_BYTES}
        made = self.split(pure[0], lanes[dice.weighted({"bytes": 12, "elements": 7, "double": 1})])
        if len(pure) > 1 and dice.percent(20) and (rows := self.split(pure[1], dice.pick((2, 4, 3)))):
            if made and dice.percent(50):
                self.attempt("reorder", rows[1], made[0])
            if dice.percent(25):
                self.attempt("unroll", rows[1])
        if made:
            others = [handle(loop) for loop in self.loops if short_name(loop) != made[1].name()]
            if short_name(self.loops[0]) != made[1].name():
                self.attempt("reorder", made[1], *others)
            self.attempt("vectorize", made[1])
        self._mark(
            "parallel", 15 if threads else 0, [each for each in self._serial(True)[-1:] if not self._is_blended(each)]
        )

    def for_gpu(self) -> bool:
        """Makes this stage a kernel."""
        pure = self._serial(pure=True)
        kind = self._dice.weighted({"tile": 6, "split": 2, "both": 1, "blocks": 1, "one": 1})
        if not pure or kind == "one":
            return self.attempt("gpu_single_thread")
        if kind == "tile":
            return self._tile("gpu_tile", min(len(pure), self._dice.between(1, 2)))
        if kind == "blocks":
            return self.attempt("gpu_blocks", handle(pure[-1]))
        made = self.split(pure[-1], self._dice.pick((4, 2, 3, 8)))
        if made and kind == "both":
            return self.attempt("gpu", *made)
        return bool(made and self.attempt("gpu_blocks", made[0]) and self.attempt("gpu_threads", made[1]))

    def on_threads(self) -> None:
        """For a Func computed inside a kernel's blocks."""
        for loop in self._serial(pure=True)[:1]:
            self.attempt("gpu_threads", handle(loop))
