"""What a piece of the loop nest really touches, tails and unchosen arms included. Allocations are made from this."""

from dataclasses import dataclass, field

from refhalide.ir.expr import ImageSymbol
from refhalide.lower.graph import Target
from refhalide.lower.stages import Box, Stages
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.intervals import Span, chosen, narrowed, sweep, union
from refhalide.symbolic.terms import ZERO, Term


@dataclass
class Accesses:
    """A box is kept apart while a guard on some loop's variable applies to it, so that the guard can narrow that loop.

    `vectorized` lists the dimensions along which the lanes of a vector differ.
    """

    boxes: dict[tuple[Target, Term | None], Box] = field(default_factory=dict)
    vectorized: set[tuple[Target, int]] = field(default_factory=set)

    def add(self, target: Target, box: Box, guard: Term | None = None) -> None:
        self.boxes[target, guard] = union(self.boxes.get((target, guard)), box)

    def include(self, other: "Accesses") -> None:
        for (target, guard), box in other.boxes.items():
            self.add(target, box, guard)
        self.vectorized |= other.vectorized

    def of(self, target: Target) -> Box | None:
        found = None
        for (each, _), box in self.boxes.items():
            if each is target:
                found = union(found, sweep(box, {}, limit_points=False))
        return found

    def without(self, target: Target) -> "Accesses":
        boxes = {key: box for key, box in self.boxes.items() if key[0] is not target}
        return Accesses(boxes, self.vectorized)

    def guarded(self, condition: Term) -> "Accesses":
        result = Accesses({}, self.vectorized)
        for (target, guard), box in self.boxes.items():
            result.add(target, box, alg.both(condition, *([guard] if guard else [])))
        return result

    def with_inputs_limited(self, var: Term, guard: Term) -> "Accesses":
        """An iteration that a tail's guard skips reads no input, even for the producers inside it."""
        if guard.op != "le" or guard.args[1] is not ZERO or not (step := alg.parts(guard.args[0])[0].get(var)):
            return self

        def limited(end: Term, sign: int) -> Term:
            # The guard's side is never positive, so taking a multiple of it away moves the end outwards.
            times, rest = divmod(alg.parts(end)[0].get(var, 0), step)
            if rest or times * sign <= 0:
                return end
            return (alg.minimum if sign > 0 else alg.maximum)(end, alg.total([(end, 1), (guard.args[0], -times)]))

        boxes = {
            key: [(limited(low, -1), limited(high, 1)) for low, high in box] if isinstance(key[0], ImageSymbol) else box
            for key, box in self.boxes.items()
        }
        return Accesses(boxes, self.vectorized)

    def over(self, var: Term, span: Span, is_vector: bool, stages: Stages) -> "Accesses":
        """What a whole loop touches, given what one iteration does."""
        result = Accesses({}, set(self.vectorized))
        for (target, guard), box in self.boxes.items():
            conditions, part = alg.conjuncts(guard) if guard else [], span
            for condition in conditions:
                part = narrowed(var, part, condition)
            if is_vector:
                result.vectorized |= {(target, d) for d, (low, high) in enumerate(box) if var in low.free | high.free}
            left = [condition for condition in conditions if var not in condition.free]
            result.add(target, stages.swept(target, box, {var: part}), alg.both(*left) if left else None)
        return result

    def chosen(self, condition: Term, otherwise: "Accesses") -> "Accesses":
        """A specialization that is not taken adds nothing."""
        result = Accesses({}, self.vectorized | otherwise.vectorized)
        for key in self.boxes | otherwise.boxes:
            a, b = (
                self.boxes.get(key) or otherwise.boxes.get(key, []),
                otherwise.boxes.get(key) or self.boxes.get(key, []),
            )
            result.boxes[key] = chosen(condition, a, b)
        return result
