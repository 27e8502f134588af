"""What a replay counted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

# Mins and extents.
Region = tuple[tuple[int, ...], tuple[int, ...]]


@dataclass
class FuncStats:
    """`allocation` is the extents of the largest one, after folding. `computed` and `allocated` are the largest
    single regions, before folding. `needed` is the number of points in the box that the whole pipeline requires."""

    stores: int = 0
    loads: int = 0
    prefetched: int = 0
    allocation: tuple[int, ...] | None = None
    peak_bytes: int = 0
    computed: Region | None = None
    allocated: Region | None = None
    folds: dict[str, int] = field(default_factory=dict)
    needed: int = 0


@dataclass
class Replay:
    """`inputs` counts loads. `notes` explain the sliding and folding, and `caveats` belong in any verdict."""

    funcs: dict[str, FuncStats]
    inputs: dict[str, int]
    notes: dict[str, Sequence[str]]
    caveats: Sequence[str]
    _outline: Callable[[], str] = field(repr=False)

    @cached_property
    def outline(self) -> str:
        return self._outline()
