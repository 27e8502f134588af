"""The one source of choices. Every generator lists its plainest choice first, which is what Hypothesis shrinks to."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

Item = TypeVar("Item")


class Dice:
    """`below(n)` gives a number from 0 to n - 1: at random, from Hypothesis, or to enumerate."""

    def __init__(self, below: Callable[[int], int]) -> None:
        self.below = below

    def between(self, low: int, high: int) -> int:
        """Both ends are included."""
        return low + self.below(high - low + 1)

    def percent(self, chance: int) -> bool:
        """True that often in a hundred. A chance of 0 draws nothing."""
        return chance > 0 and self.below(100) >= 100 - chance

    def pick(self, items: Sequence[Item]) -> Item:
        """Each item is as likely as any other."""
        return items[self.below(len(items))]

    def weighted(self, weights: Mapping[Item, int]) -> Item:
        """Each key is as likely as its weight."""
        left = self.below(sum(weights.values()))
        for item, weight in weights.items():
            if (left := left - weight) < 0:
                return item
        raise AssertionError("the roll is below the total")

    def shuffled(self, items: Sequence[Item]) -> list[Item]:
        """A copy in another order."""
        rest = list(items)
        return [rest.pop(self.below(len(rest))) for _ in items]
