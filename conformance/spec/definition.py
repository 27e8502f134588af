"""A pipeline as a SPEC names it: where it came from, and its defaults."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from conformance.scripts.origin import Origin
from refhalide import Pipeline


@dataclass(frozen=True)
class Autoscheduler:
    name: str
    target: str
    options: Mapping[str, str]


@dataclass(frozen=True)
class BufferChoice:
    """What the command line says of one input or output. What it leaves out is None, or empty.

    `layout` is a layout's name, or the strides. `range` is for seeded values, and `start` for an output's contents.
    A recording gives those as `contents`, with an array for each element.
    """

    extents: tuple[int, ...] | None = None
    mins: tuple[int, ...] | None = None
    layout: str | tuple[int | None, ...] = ""
    range: tuple[str, str] | None = None
    start: str = ""
    contents: tuple[NDArray[Any], ...] = field(default=(), compare=False)

    def __or__(self, other: "BufferChoice") -> "BufferChoice":
        """`other` wins where both say something."""
        return replace(self, **{name: value for name, value in vars(other).items() if value})


@dataclass(frozen=True)
class Spec:
    """`size` and `images` are defaults, which the command line overrides. `mins` is where the output starts.

    `values` are for its Params, and `buffers` for its inputs and outputs, by name. With an `autoscheduler`, binding
    replaces the schedule. One that `is_constrained` has constraints that its source does not set. `budget` and
    `hint` are an exercise's, as its file has them.
    """

    pipeline: Pipeline
    source: Origin | None = None
    size: tuple[int, ...] | None = None
    mins: tuple[int, ...] | None = None
    images: Mapping[str, Path] = field(default_factory=dict)
    values: Mapping[str, str] = field(default_factory=dict)
    autoscheduler: Autoscheduler | None = None
    notes: tuple[str, ...] = ()
    buffers: Mapping[str, BufferChoice] = field(default_factory=dict)
    is_constrained: bool = False
    budget: Any = field(default_factory=dict)
    hint: str = ""

    @property
    def origin(self) -> Origin | None:
        """The source, if running it gives the schedule that is checked."""
        if self.source is None or self.autoscheduler or self.is_constrained:
            return None
        return replace(self.source, overridden=frozenset(self.values))
