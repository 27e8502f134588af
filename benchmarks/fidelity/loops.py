"""Random loop transformations of one stage. The loops are tracked so that each directive is likely to be legal."""

from dataclasses import dataclass, field, replace
from random import Random

from .program import Directive

_EXACT_TAILS = ("Auto", "GuardWithIf", "Predicate")
_BLENDS = ("ShiftInwardsAndBlend", "RoundUpAndBlend")
_MASKS = ("PredicateLoads", "PredicateStores")
_WIDTHS = (2, 4, 8)


@dataclass(frozen=True)
class Loop:
    name: str
    reduction: bool = False
    extent: int | None = None  # Known only for the inner loop of a split by a constant.
    inner: bool = False  # Descends from the inner loop of some split.
    sealed: bool = False  # Halide refuses to split it again.
    blended: bool = False  # Descends from a blending split, so no loop of its axis may be parallel.
    kind: str = "serial"

    @property
    def stem(self) -> str:
        """What loops derived from this one are named after: `rf0.x` gives `rx`."""
        return "r" + self.name[-1] if "." in self.name else self.name


@dataclass
class Nest:
    """The loops of one stage, innermost first, and the directives that made them."""

    func: str
    stage: int
    loops: list[Loop]
    reads: set[str]
    commutes: bool = True
    branch: str = ""
    directives: list[Directive] = field(default_factory=list)

    def emit(self, method: str, *args: object, binds: str = "") -> None:
        self.directives.append(Directive(self.func, method, tuple(map(str, args)), self.stage, self.branch, binds))

    def copy(self, func: str, branch: str = "") -> "Nest":
        return Nest(func, self.stage, list(self.loops), set(self.reads), self.commutes, branch)

    def swap(self, old: Loop, *new: Loop) -> None:
        at = self.loops.index(old)
        self.loops[at : at + 1] = new


def transform(rng: Random, nest: Nest, size: tuple[int, ...], *, extended: bool, threads: bool) -> None:
    """Split, fuse and reorder the loops, then choose how they run."""
    steps = ["split"] * rng.choices((0, 1, 2, 3), (25, 37, 25, 13))[0]
    steps += [step for step, odds in (("fuse", 0.15), ("reorder", 0.35)) if rng.random() < odds]
    rng.shuffle(steps)
    for step in steps:
        if step == "split":
            _split(rng, nest, size, by_param=extended and rng.random() < 0.1)
        elif step == "fuse":
            _fuse(rng, nest)
        else:
            _reorder(rng, nest)
    if extended and rng.random() < 0.08:
        loop = rng.choice(nest.loops)
        nest.emit("rename", loop.name, loop.stem + "n")
        nest.swap(loop, replace(loop, name=loop.stem + "n"))
    if extended and rng.random() < 0.08:
        # Not Always: Halide refuses that unless its optimiser happens to find something to partition.
        nest.emit("partition", rng.choice(nest.loops).name, "hl.Partition.Never")
    atomic = extended and nest.commutes and any(loop.reduction for loop in nest.loops) and rng.random() < 0.3
    if atomic:
        nest.emit("atomic")
    free = [loop for loop in nest.loops if atomic or not loop.reduction]
    for odds in (0.4, 0.05):
        _mark(rng, nest, "vectorize", odds, [loop for loop in free if loop.extent in _WIDTHS])
    _mark(rng, nest, "unroll", 0.2, [loop for loop in nest.loops if loop.extent and loop.extent <= 4])
    blended = {axis for loop in nest.loops if loop.blended for axis in "xyu" if axis in loop.name}
    _mark(rng, nest, "parallel", 0.2 * threads, [loop for loop in free if not blended & set(loop.name)])


def _mark(rng: Random, nest: Nest, kind: str, odds: float, candidates: list[Loop]) -> None:
    serial = [loop for loop in candidates if loop in nest.loops and loop.kind == "serial"]
    if serial and rng.random() < odds:
        loop = rng.choice(serial)
        nest.emit(kind, loop.name)
        nest.swap(loop, replace(loop, kind=kind))


def _tails(nest: Nest, loop: Loop) -> list[str]:
    if loop.reduction:
        return list(_EXACT_TAILS)
    tails = ["Auto", *_EXACT_TAILS, "PredicateStores", *_BLENDS]
    if not loop.inner:
        tails.append("PredicateLoads")
    if nest.stage == 0:
        tails.append("ShiftInwards")
    if nest.stage == 0 or not loop.inner:
        tails.append("RoundUp")
    return tails


def _split(rng: Random, nest: Nest, size: tuple[int, ...], *, by_param: bool) -> None:
    candidates = [loop for loop in nest.loops if not loop.sealed]
    if not candidates:
        return
    loop = rng.choice(candidates)
    factors = (2, 2, 3, 4) if loop.inner or loop.reduction else (2, 2, 3, 3, 4, 4, 4, 5, 6, 8)
    factor = rng.choice([factor for factor in factors if factor not in size])
    tail = rng.choice(_tails(nest, loop))
    outer = replace(loop, name=loop.stem + "o", extent=None, blended=loop.blended or tail in _BLENDS)
    inner = replace(outer, name=loop.stem + "i", extent=None if by_param else factor, inner=True, sealed=tail in _MASKS)
    explicit = [] if tail == "Auto" else [f"T.{tail}"]
    nest.emit("split", loop.name, outer.name, inner.name, f"k{factor}" if by_param else factor, *explicit)
    nest.swap(loop, inner, outer)


def _fuse(rng: Random, nest: Nest) -> None:
    pairs = [
        (a, b)
        for i, a in enumerate(nest.loops)
        for j, b in enumerate(nest.loops)
        if i != j and a.reduction == b.reduction and (j == i + 1 or (not a.reduction and rng.random() < 0.3))
    ]
    if not pairs:
        return
    a, b = rng.choice(pairs)
    fused = Loop(a.stem + b.stem, a.reduction, None, a.inner or b.inner, a.sealed or b.sealed, a.blended or b.blended)
    nest.emit("fuse", a.name, b.name, fused.name)
    nest.swap(b)
    nest.swap(a, fused)


def _reorder(rng: Random, nest: Nest) -> None:
    order = rng.sample(nest.loops, len(nest.loops))
    if not nest.commutes:
        kept = (loop for loop in nest.loops if loop.reduction)
        order = [next(kept) if loop.reduction else loop for loop in order]
    if order != nest.loops:
        nest.emit("reorder", *(loop.name for loop in order))
        nest.loops = order
