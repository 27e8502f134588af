"""Storage folding: where only a moving window of a Func is live, its storage wraps around."""

from collections.abc import Callable, Sequence

from refhalide.ir.expr import Node
from refhalide.ir.program import Function
from refhalide.ir.schedule import MemoryType, StorageDim
from refhalide.lower.accesses import Accesses
from refhalide.lower.plan import Production, Site
from refhalide.lower.statements import Check, check
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.intervals import Span
from refhalide.symbolic.monotonicity import step_bounds
from refhalide.symbolic.terms import Term, const, walk

LARGEST_AUTOMATIC_FOLD = 1024


class Folder:
    """Chooses the folds of one Func. `checks` are to run at the top of each loop, for folds that the user chose."""

    def __init__(self, function: Function, fixed: Callable[[Node], Term]) -> None:
        self.folds: dict[int, Term] = {}
        self.checks: dict[Site, list[Check]] = {}
        self.notes: list[str] = []
        self._function, self._fixed = function, fixed
        self._storage = {function.args.index(dim.var): dim for dim in function.schedule.storage}

    def fold(self, productions: Sequence[Production], loops: Sequence[tuple[Site, Term, Accesses]]) -> None:
        """`loops` run from the storage in to the computation, each with its first index and its body's accesses."""
        func = self._function.symbol
        slides = [slide for production in productions for slide in production.slides]
        for site, first, accesses in loops:
            box, var = accesses.of(func), site.var
            for d in reversed(range(len(box))) if box and var else ():
                assert box and var
                low, high = box[d]
                if d in self.folds or var not in low.free | high.free:
                    continue
                if self._storage[d].fold:
                    self._explicit(site, var, first, d, box[d])
                elif reason := _unfoldable(site, var, d, box[d], productions) or self._automatic(
                    var, d, box[d], (func, d) in accesses.vectorized
                ):
                    self.notes.append(f"It is not folded in {self._storage[d].var} over {site}: {reason}.")
                    continue
                self.notes.append(f"It is folded in {self._storage[d].var} over {site}.")
                if not alg.at_most(alg.add(high, 1), alg.substitute(low, var, alg.add(var, 1))):
                    return
            if any(slide.site is site for slide in slides):
                # Values live on from one iteration of this loop to the next, so no inner loop may drop them.
                return

    def _automatic(self, var: Term, d: int, span: Span, vectorized: bool) -> str | None:
        low, high = span
        rise, fall = step_bounds(low, var), step_bounds(high, var)
        if not (rise[0] >= 0 < rise[1] or fall[0] < 0 >= fall[1]):
            return "its window cannot be proved to move one way"
        widest = alg.upper_limit(alg.extent(low, high))
        if widest > LARGEST_AUTOMATIC_FOLD:
            return f"its window cannot be proved to stay within {LARGEST_AUTOMATIC_FOLD}"
        if vectorized:
            return "vectors run along it, and would wrap around. fold_storage can insist"
        exact = self._function.schedule.memory is MemoryType.Register
        self.folds[d] = const(max(1, int(widest)) if exact else 1 << max(0, int(widest) - 1).bit_length())
        return None

    def _explicit(self, site: Site, var: Term, first: Term, d: int, span: Span) -> None:
        dim: StorageDim = self._storage[d]
        assert dim.fold is not None
        (low, high), factor = span, self._fixed(dim.fold)
        self.folds[d] = factor
        refusal = f"{self._function.symbol.label}.fold_storage is refused: "
        width, checks = alg.extent(low, high), self.checks.setdefault(site, [])
        checks.append(
            check(alg.le(width, factor), dim.source, refusal + f"one iteration of {site} uses ", width,
                  f" values of {dim.var}, and the fold holds ", factor, ".")
        )  # fmt: skip
        if step_bounds(low, var)[0] < 0 < step_bounds(high, var)[1]:
            edge = low if dim.fold_forward else alg.sub(const(0), high)
            steady = alg.le(alg.substitute(edge, var, alg.add(var, -1)), edge)
            direction = "backwards" if dim.fold_forward else "forwards"
            checks.append(
                check(
                    alg.either(alg.le(var, first), steady),
                    dim.source,
                    refusal + f"its window moves {direction} in {dim.var}.",
                )
            )


def _unfoldable(site: Site, var: Term, d: int, span: Span, productions: Sequence[Production]) -> str | None:
    """Where a fold would be sound, but Halide does not find it."""
    if len(productions) > 1:
        return "it is computed in more than one place"
    for slide in productions[0].slides:
        if slide.site is site and slide.floor and (slide.follows_consumer or len(productions[0].steps) > 1):
            return (
                "Halide cannot bound a rewound window that has updates or a rewound consumer. fold_storage can insist"
            )
        leading = span[slide.upwards]
        clamped = any(term.op in ("min", "max") and var in term.free for term in walk([leading]))
        if slide.site is site and slide.dimension == d and slide.floor is None and clamped:
            return "a tail or a clamp bends its window, and Halide cannot then bound it. fold_storage can insist"
    return None
