"""Storage folding: where only a moving window of a Func is live, its storage wraps around.

store f [-1, 8]:                      store f [-1, 8], x folded to 4:
  for x in [-2, 7]: ...                 for x in [-2, 7]: ...
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from refhalide.ir.schedule import MemoryType, StorageDim
from refhalide.lower import statements as st
from refhalide.lower.imitation.windows import why_halide_does_not_fold
from refhalide.lower.stages import Stages
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.facts import Facts
from refhalide.symbolic.intervals import Span, sweep
from refhalide.symbolic.monotonicity import step_bounds
from refhalide.symbolic.terms import TRUE, ZERO, Term, const

LARGEST_AUTOMATIC_FOLD = 1024


def fold_storage(body: st.Block, stages: Stages) -> st.Block:
    def rule(statement: st.Statement) -> st.Block | None:
        if not isinstance(statement, st.Realize) or statement.function.schedule.store is None:
            return None
        return [st.inside(_Folder(statement, stages).folded(), lambda inner: st.rewritten(inner, rule))]

    return st.rewritten(body, rule)


class _Folder:
    """Chooses the folds of one allocation."""

    def __init__(self, realize: st.Realize, stages: Stages) -> None:
        self._realize = realize
        self._function = function = realize.function
        self._fixed = stages.inliner.fixed
        self._storage = {function.args.index(dim.var): dim for dim in function.schedule.storage}
        self._folds: dict[int, Term] = {}
        self._notes = list(realize.notes)
        # To run at the top of each loop, for the folds that the user chose.
        self._checks: dict[Term, list[st.Check]] = defaultdict(list)

    def folded(self) -> st.Realize:
        realize = self._realize
        found = [
            (each, path)
            for each, path in st.with_paths(realize.body)
            if isinstance(each, st.Produce) and each.function is self._function
        ]
        shared = [each for each in found[0][1] if isinstance(each, st.For) and all(each in path for _, path in found)]
        self._choose([production for production, _ in found], shared)
        extents = tuple(self._folds.get(d, extent) for d, extent in enumerate(realize.extents))
        body = st.rewritten(realize.body, self._with_checks) if self._checks else realize.body
        return replace(realize, body=body, extents=extents, folds=self._folds, notes=tuple(self._notes))

    def _with_checks(self, loop: st.Statement) -> st.Block | None:
        if not isinstance(loop, st.For) or loop.var not in self._checks:
            return None
        checks = [each for each in self._checks[loop.var] if each.condition is not TRUE]
        return [replace(loop, body=[*checks, *st.rewritten(loop.body, self._with_checks)])]

    def _choose(self, productions: Sequence[st.Produce], loops: Sequence[st.For]) -> None:
        """`loops` run from the storage in to the computation."""
        func = self._function.symbol
        for loop in loops:
            assert loop.touched
            var, box = loop.var, loop.touched.of(func) or []
            for d, (low, high) in reversed(list(enumerate(box))):
                if d in self._folds or var not in low.free | high.free:
                    continue
                name = self._storage[d].var
                if self._storage[d].fold:
                    self._explicit(loop, d, box[d])
                elif reason := why_halide_does_not_fold(var, d, box[d], productions) or self._automatic(
                    loop, d, box[d]
                ):
                    self._notes.append(f"It is not folded in {name} over {loop.title}: {reason}.")
                    continue
                self._notes.append(f"It is folded in {name} over {loop.title}.")
                if not alg.at_most(alg.add(high, 1), alg.substitute(low, var, alg.add(var, 1))):
                    return
            if any(slide.var is var for production in productions for slide in production.slides):
                # Values live on from one iteration of this loop to the next, so no inner loop may drop them.
                return

    def _automatic(self, loop: st.For, d: int, span: Span) -> str | None:
        """Folds the dimension, or says why not."""
        assert loop.touched
        low, high = span
        least_rise, most_rise = step_bounds(low, loop.var)
        most_fall, least_fall = step_bounds(high, loop.var)
        rises = least_rise >= 0 and most_rise > 0
        falls = least_fall <= 0 and most_fall < 0
        if not (rises or falls):
            return "its window cannot be proved to move one way"
        widest = alg.upper_limit(alg.extent(low, high))
        if widest > LARGEST_AUTOMATIC_FOLD:
            return f"its window cannot be proved to stay within {LARGEST_AUTOMATIC_FOLD}"
        if (self._function.symbol, d) in loop.touched.vectorized:
            return "vectors run along it, and would wrap around. fold_storage can insist"
        exact = self._function.schedule.memory is MemoryType.Register
        self._folds[d] = const(max(1, int(widest)) if exact else 1 << max(0, int(widest) - 1).bit_length())
        return None

    def _explicit(self, loop: st.For, d: int, span: Span) -> None:
        dim: StorageDim = self._storage[d]
        assert dim.fold is not None
        low, high = span
        factor = self._folds[d] = self._fixed(dim.fold)
        refusal = f"{self._function.symbol.label}.fold_storage is refused: "
        width, var = alg.extent(low, high), loop.var
        pieces = f"{refusal}one iteration of {loop.title} uses ", width, f" values of {dim.var}, and the fold holds "
        self._checks[var].append(st.check(alg.le(width, factor), dim.source, *pieces, factor, "."))
        if not _moves_one_way(var, span) and not _moves_one_way(var, _within(loop, span)):
            direction = "backwards" if dim.fold_forward else "forwards"
            keeps = _keeps_what_it_needs(loop, span if dim.fold_forward else _mirrored(span), factor)
            self._checks[var].append(
                st.check(keeps, dim.source, f"{refusal}its window moves {direction} in {dim.var}.")
            )


def _moves_one_way(var: Term, span: Span) -> bool:
    return step_bounds(span[0], var)[0] >= 0 or step_bounds(span[1], var)[1] <= 0


def _within(loop: st.For, span: Span) -> Span:
    """Simplified by the loop's range."""
    facts = Facts().given(alg.both(alg.le(loop.min, loop.var), alg.le(loop.var, loop.max)))
    return facts.simplified(span[0]), facts.simplified(span[1])


def _mirrored(span: Span) -> Span:
    return alg.sub(ZERO, span[1]), alg.sub(ZERO, span[0])


def _keeps_what_it_needs(loop: st.For, span: Span, factor: Term) -> Term:
    """The window has not moved back, or is still within one fold of the furthest that it has been."""
    low, high = span
    has_not_moved_back = alg.le(alg.substitute(low, loop.var, alg.add(loop.var, -1)), low)
    [(_, furthest)] = sweep([(high, high)], {loop.var: (loop.min, loop.var)})
    return alg.either(alg.le(loop.var, loop.min), has_not_moved_back, alg.le(alg.extent(low, furthest), factor))
